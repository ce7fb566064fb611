// A C function as a Python built-in: converts the arguments, calls without the GIL and builds the result.

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <vector>

#include "bindings/engine/parameter.hpp"
#include "bindings/engine/shapes.hpp"
#include "common/gil.hpp"

namespace cuspid::bindings {
namespace {

// A list that a library reports may grow between the call that measures it and the one that reads it.
constexpr int most_attempts = 16;

[[noreturn]] void raise(const nb::object& error) {
  PyErr_SetObject(error.type().ptr(), error.ptr());
  nb::raise_python_error();
}

void forget_hash([[maybe_unused]] PyObject* tuple) {
#if PY_VERSION_HEX >= 0x030E0000
  reinterpret_cast<PyTupleObject*>(tuple)->ob_hash = -1;
#endif
}

auto into(PyObject** items) {
  return [items](nb::object value) mutable { *items++ = value.release().ptr(); };
}

/// Made from the attributes of a _internal._module.Plan.
class Function {
 public:
  explicit Function(nb::handle plan);

  PyObject* call(PyObject* const* given, Py_ssize_t count, PyObject* keywords) const;
  /// As call(), in half the instructions, for a function that is_query().
  PyObject* query(PyObject* const* given, Py_ssize_t count, PyObject* keywords) const;
  /// Whether it takes only scalars and gives a status and one scalar, as most of the cheap functions do.
  [[nodiscard]] bool is_query() const { return answer_ != nullptr; }

  const std::string name;
  const std::string doc;
  PyMethodDef definition{};

 private:
  using Arguments = std::array<PyObject*, Frame::slots>;

  void match_arguments(PyObject* const* given, std::size_t count, PyObject* keywords,
                       Arguments& matched) const;
  Word invoke(const Word* words) const;
  std::string subject(int argument) const;
  Word repeat_while_asked(Frame& frame, Word result) const;
  // As in zip(), the last result is refilled if the caller has unpacked and dropped it. Allocating a tuple
  // would be a quarter of the cost of a query.
  bool is_last_tuple_free() const {
    return last_tuple_.is_valid() && python::is_sole_reference(last_tuple_.ptr());
  }
  nb::object reclaim_tuple() const;
  nb::object status_tuple(Frame& frame, Word result, nb::object tuple) const;
  nb::object value_or_raise(Frame& frame, Word result) const;
  void fill_outputs(Frame& frame, Word result, auto take) const;

  std::vector<std::string> argument_names_;
  std::size_t required_;  // The arguments after these default to 0.
  std::vector<Value> values_;
  std::vector<ParameterPtr> parameters_;  // The others. Each comes after those it depends on.
  std::vector<ParameterPtr> outputs_;     // In C order.
  const ScalarCell* answer_ = nullptr;
  Py_ssize_t returned_ = 0;
  Invoker invoker_;
  nb::object resolve_;
  mutable void* address_ = nullptr;
  ScalarPtr value_type_;  // Of what the C function returns, unless that is a status or nothing.
  bool has_status_;
  bool keeps_gil_;
  bool may_repeat_;
  nb::object status_class_;  // For a function that returns a status tuple. Others raise.
  nb::object success_;       // The tuple (success,).
  nb::object make_error_;
  bool reuses_tuple_ = false;
  mutable nb::object last_tuple_;
};

Function::Function(nb::handle plan)
    : name(nb::cast<std::string>(plan.attr("name"))),
      doc(nb::cast<std::string>(plan.attr("doc"))),
      required_(nb::cast<std::size_t>(plan.attr("required"))),
      invoker_(find_invoker(nb::cast<std::string>(plan.attr("shape")))),
      resolve_(plan.attr("resolve")),
      value_type_(nb::cast<ScalarPtr>(plan.attr("value_type"))),
      has_status_(nb::cast<bool>(plan.attr("has_status"))),
      keeps_gil_(nb::cast<bool>(plan.attr("keeps_gil"))),
      may_repeat_(nb::cast<bool>(plan.attr("may_repeat"))),
      status_class_(plan.attr("status_class")),
      make_error_(plan.attr("error")) {
  for (const nb::handle argument : plan.attr("arguments"))
    argument_names_.push_back(nb::cast<std::string>(argument));
  for (const nb::handle item : plan.attr("parameters")) {
    const auto parameter = nb::cast<ParameterPtr>(item);
    if (const auto* value = dynamic_cast<const Value*>(parameter.get())) {
      values_.push_back(*value);
    } else {
      parameters_.push_back(parameter);
    }
    if (std::cmp_greater_equal(parameter->slot, Frame::slots))
      fail<std::logic_error>(name, " has too many parameters");
    if (parameter->output != Output::none) outputs_.push_back(parameter);
    if (parameter->output == Output::returned) ++returned_;
  }
  std::ranges::sort(outputs_, {}, &Parameter::slot);
  reuses_tuple_ = std::ranges::all_of(outputs_, &Parameter::is_small);
  if (value_type_) ++returned_;
  if (!status_class_.is_none()) success_ = nb::make_tuple(status_class_(0));
  if (has_status_ && returned_ == 1 && outputs_.size() == 1 && parameters_.size() == 1)
    answer_ = dynamic_cast<const ScalarCell*>(outputs_[0].get());
  if (answer_ != nullptr && answer_->argument >= 0) answer_ = nullptr;
}

void Function::match_arguments(PyObject* const* given, std::size_t count, PyObject* keywords,
                               Arguments& matched) const {
  const std::size_t most = argument_names_.size();
  if (count > most) refuse(PyExc_TypeError, "takes ", most, " arguments, but ", count, " were given");
  matched.fill(nullptr);
  std::copy_n(given, count, matched.begin());
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    const auto keyword = nb::cast<std::string>(nb::handle(PyTuple_GET_ITEM(keywords, i)));
    const auto position =
        static_cast<std::size_t>(std::ranges::find(argument_names_, keyword) - argument_names_.begin());
    if (position == most) refuse(PyExc_TypeError, "got an unexpected keyword argument '", keyword, "'");
    if (matched[position] != nullptr) refuse(PyExc_TypeError, "got multiple values for '", keyword, "'");
    matched[position] = given[count + i];
  }
  static PyObject* const zero = PyLong_FromLong(0);
  for (std::size_t i = 0; i < most; ++i) {
    if (matched[i] != nullptr) continue;
    if (i < required_) refuse(PyExc_TypeError, "missing the argument '", argument_names_[i], "'");
    matched[i] = zero;
  }
}

inline Word Function::invoke(const Word* words) const {
  if (address_ == nullptr) [[unlikely]]
    address_ = reinterpret_cast<void*>(nb::cast<Word>(resolve_()));
  void* const address = address_;
  if (keeps_gil_) return invoker_(address, words);
  const python::Unlocked unlocked;
  return invoker_(address, words);
}

Word Function::repeat_while_asked(Frame& frame, Word result) const {
  for (int attempt = 1; attempt <= most_attempts; ++attempt) {
    bool is_asked = false;
    for (const auto& parameter : parameters_)
      is_asked |= parameter->prepare_again(frame, static_cast<int>(result));
    if (!is_asked) return result;
    result = invoke(frame.words.data());
  }
  refuse(PyExc_RuntimeError, "the library still asks for more room after ", most_attempts, " attempts");
}

void Function::fill_outputs(Frame& frame, Word result, auto take) const {
  if (value_type_) take(value_type_->unpack(result));
  for (const auto& parameter : outputs_) {
    nb::object value = parameter->finish(frame);
    if (parameter->output == Output::returned) take(std::move(value));
  }
}

inline nb::object Function::reclaim_tuple() const {
  if (!is_last_tuple_free()) return {};
  nb::object tuple = std::move(last_tuple_);
  PyObject** items = &PyTuple_GET_ITEM(tuple.ptr(), 0);
  for (Py_ssize_t i = 0; i <= returned_; ++i) Py_CLEAR(items[i]);
  forget_hash(tuple.ptr());
  return tuple;
}

inline nb::object Function::status_tuple(Frame& frame, Word result, nb::object tuple) const {
  const int status = has_status_ ? static_cast<int>(result) : 0;
  if (status == 0 && outputs_.empty() && returned_ == 0) return success_;
  if (!tuple.is_valid()) tuple = checked(PyTuple_New(1 + returned_));
  PyObject** items = &PyTuple_GET_ITEM(tuple.ptr(), 0);
  if (status == 0) [[likely]] {
    items[0] = Py_NewRef(PyTuple_GET_ITEM(success_.ptr(), 0));
    fill_outputs(frame, result, into(items + 1));
  } else {
    items[0] = status_class_(status).release().ptr();
    for (Py_ssize_t i = 1; i <= returned_; ++i) items[i] = Py_NewRef(Py_None);
  }
  if (reuses_tuple_) last_tuple_ = tuple;
  return tuple;
}

nb::object Function::value_or_raise(Frame& frame, Word result) const {
  // cuFile has two more ways to fail: a second status in the upper half, and a negative count with errno.
  const int system_error = errno;
  if (has_status_ && value_type_) {
    if (const auto count = static_cast<std::int64_t>(result); count < 0)
      raise(make_error_(count, system_error));
  } else if (has_status_ && static_cast<int>(result) != 0) {
    raise(make_error_(static_cast<int>(result), result >> 32));
  }
  if (returned_ <= 1) {
    nb::object value;
    fill_outputs(frame, result, [&](nb::object output) { value = std::move(output); });
    return returned_ == 0 ? nb::none() : value;
  }
  nb::object tuple = checked(PyTuple_New(returned_));
  fill_outputs(frame, result, into(PySequence_Fast_ITEMS(tuple.ptr())));
  return tuple;
}

PyObject* Function::call(PyObject* const* given, Py_ssize_t count, PyObject* keywords) const {
  int argument = -1;  // The one being converted.
  try {
    Arguments matched;
    if (keywords != nullptr || std::cmp_not_equal(count, argument_names_.size())) [[unlikely]] {
      match_arguments(given, count, keywords, matched);
      given = matched.data();
    }
    nb::object tuple = reclaim_tuple();
    Frame frame(given);
    for (const Value& value : values_) {
      argument = value.argument;
      value.prepare(frame);
    }
    for (const auto& parameter : parameters_) {
      argument = parameter->argument;
      parameter->prepare(frame);
    }
    argument = -1;
    Word result = invoke(frame.words.data());
    if (may_repeat_) [[unlikely]]
      result = repeat_while_asked(frame, result);
    return (success_.is_valid() ? status_tuple(frame, result, std::move(tuple))
                                : value_or_raise(frame, result))
        .release()
        .ptr();
  } catch (const std::exception& error) {
    report(error, subject(argument));
    return nullptr;
  }
}

[[gnu::always_inline]] inline PyObject* Function::query(PyObject* const* given, Py_ssize_t count,
                                                        PyObject* keywords) const {
  if (keywords != nullptr || std::cmp_not_equal(count, argument_names_.size())) [[unlikely]]
    return call(given, count, keywords);
  std::array<Word, Frame::slots> words;
  for (const Value& value : values_) {
    if (!value.type->pack_quickly(given[value.argument], words[value.slot])) [[unlikely]]
      return call(given, count, keywords);
  }
  Word answer = answer_->initial;
  words[answer_->slot] = word_of(&answer);
  try {
    const Word result = invoke(words.data());
    if (const auto status = static_cast<int>(result); status != 0) [[unlikely]] {
      if (!success_.is_valid()) raise(make_error_(status, result >> 32));
      return nb::make_tuple(status_class_(status), nb::none()).release().ptr();
    }
    nb::object value = answer_->type->unpack(answer);
    if (!success_.is_valid()) return value.release().ptr();
    PyObject* success = PyTuple_GET_ITEM(success_.ptr(), 0);
    if (!is_last_tuple_free() || PyTuple_GET_ITEM(last_tuple_.ptr(), 0) != success) [[unlikely]] {
      nb::object tuple = checked(PyTuple_Pack(2, success, value.ptr()));
      last_tuple_ = tuple;
      return tuple.release().ptr();
    }
    PyObject* tuple = Py_NewRef(last_tuple_.ptr());
    forget_hash(tuple);
    Py_SETREF(PyTuple_GET_ITEM(tuple, 1), value.release().ptr());
    return tuple;
  } catch (const std::exception& error) {
    report(error, subject(-1));
    return nullptr;
  }
}

std::string Function::subject(int argument) const {
  return argument < 0 ? name + "()" : concat(name, "() argument '", argument_names_[argument], "'");
}

Function*& function_in(PyObject* holder) { return *static_cast<Function**>(PyModule_GetState(holder)); }

PyObject* call_function(PyObject* holder, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  const python::BindingLock lock;
  return function_in(holder)->call(arguments, count, keywords);
}

PyObject* call_query(PyObject* holder, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  const python::BindingLock lock;
  return function_in(holder)->query(arguments, count, keywords);
}

// A built-in whose `self` is a module prints and pickles as a plain function, and gets the interpreter's
// fastest kind of call. So each Function lives in the state of a module of its own.
nb::object make_function(nb::handle plan, nb::handle module_name) {
  static PyModuleDef holder_definition{
      .m_base = PyModuleDef_HEAD_INIT,
      .m_name = "cuspid.bindings._engine.function",
      .m_size = sizeof(void*),
      .m_free = [](void* holder) { delete function_in(static_cast<PyObject*>(holder)); }};
  const nb::object holder = checked(PyModule_Create(&holder_definition));
  Function* function = function_in(holder.ptr()) = new Function(plan);
  const auto entry = function->is_query() ? call_query : call_function;
  function->definition = {function->name.c_str(),
                          reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(entry)),
                          METH_FASTCALL | METH_KEYWORDS, function->doc.c_str()};
  return checked(PyCFunction_NewEx(&function->definition, holder.ptr(), module_name.ptr()));
}

}  // namespace

void bind_functions(nb::module_& module) { module.def("function", make_function); }

}  // namespace cuspid::bindings
