#include "launch/arguments.hpp"

#include <vector>

#include "bindings/handle.hpp"
#include "common/bytes_view.hpp"
#include "common/shortcut.hpp"
#include "launch/area.hpp"
#include "launch/records.hpp"
#include "launch/scalars.hpp"
#include "view/view.hpp"

namespace cuspid::python {
namespace {

struct RawArgument {
  std::vector<std::byte> bytes;
};

/// The members of a struct. Their objects are kept, as another thread may change a list or a dict.
struct InnerArguments {
  nb::tuple values;
  nb::tuple keys;
  std::vector<std::string_view> names;
  std::optional<KernelArguments> arguments;
};

constexpr int deepest_members = 32;
constexpr Py_ssize_t most_members = 32764;  // A kernel's arguments have no more bytes.

std::vector<ArgumentReader> argument_readers;

[[gnu::cold]] void refuse_jax_tracer(nb::handle object, const KernelArguments& arguments) {
  const nb::object jax = nb::steal(new_dict_item(PyImport_GetModuleDict(), nb::str("jax.core").ptr()));
  if (jax.is_valid() && nb::isinstance(object, jax.attr("Tracer")))
    fail<TypeMismatch>(arguments.position(),
                       "JAX is tracing, and a traced array has no memory; call cuspid.for_jax(kernel)");
}

}  // namespace

void add_argument_reader(ArgumentReader reader) { argument_readers.push_back(reader); }

[[gnu::always_inline]] inline Argument KernelArguments::read(PyObject* object) {
  PyTypeObject* const type = Py_TYPE(object);
  if (type == bound_type<Buffer> && nb::inst_ready(object)) {
    const Buffer& buffer = *nb::inst_ptr<Buffer>(object);
    return {buffer, borrow(buffer.share())};
  }
  if (type == &PyLong_Type) {
    int overflow = 0;
    const std::int64_t value = long_value(object, overflow);
    if (overflow == 0) [[likely]]
      return {Argument::Kind::signed_integer, 0, static_cast<std::uint64_t>(value)};
  }
  if (type == &PyFloat_Type) return {PyFloat_AS_DOUBLE(object), 0};
  if (type == bound_type<PythonArray> && nb::inst_ready(object)) {
    const PythonArray& array = *nb::inst_ptr<PythonArray>(object);
    Argument argument = array.as_argument();
    argument.owner = borrow(*argument.owner);
    if (argument.facts->type.size() != 0) [[likely]]
      return argument;
    return with_record(argument, array.dtype);
  }
  for (const ScalarLayout* layout = scalar_layouts.data(); layout->type != nullptr; ++layout) {
    if (layout->type == type)
      return scalar_argument(layout->kind, layout->size, reinterpret_cast<char*>(object) + layout->offset);
  }
  return read_uncommon(object);
}

KernelArguments::KernelArguments(const Kernel& kernel, std::span<PyObject* const> objects,
                                 const Stream* stream, const KernelArguments* outer)
    : kernel_(kernel),
      stream_(stream),
      outer_(outer),
      arguments_(objects.size()),
      owners_(objects.size()),
      borrowed_(objects.size()),
      arrays_(objects.size()) {
  arguments_.append(objects,
                    [this](PyObject* object) __attribute__((always_inline)) { return read(object); });
}

Argument KernelArguments::read_uncommon(nb::handle object) {
  using enum Argument::Kind;
  if (is_device_array_class(object)) return read_array(object);
  if (object.is_none()) return {pointer, 0, 0};
  if (PyBool_Check(object.ptr())) return {boolean, 1, object.is(Py_True)};
  if (PyLong_Check(object.ptr())) return read_large_integer(object);
  if (const Buffer* buffer = instance<Buffer>(object)) return {*buffer, hold(buffer->share())};
  if (const RawArgument* given = instance<RawArgument>(object)) return {raw, given->bytes};
  if (PyTuple_Check(object.ptr()) || PyList_Check(object.ptr()) || PyDict_Check(object.ptr()))
    return read_members(object);
  if (const auto scalar = read_scalar(object, *this)) return *scalar;
  if (PyFloat_Check(object.ptr())) return {PyFloat_AS_DOUBLE(object.ptr()), 0};
  if (PyComplex_Check(object.ptr())) {
    const std::array parts{PyComplex_RealAsDouble(object.ptr()), PyComplex_ImagAsDouble(object.ptr())};
    return hold_bytes(complex, std::as_bytes(std::span(parts)));
  }
  for (const ArgumentReader reader : argument_readers) {
    if (const auto argument = reader(object, *this)) return *argument;
  }
  if (is_handle<"CUdeviceptr">(object.ptr())) return {pointer, 8, handle_value(object.ptr())};
  if (is_handle<"CUgraphConditionalHandle">(object.ptr()) || is_handle<"CUtexObject">(object.ptr()) ||
      is_handle<"CUsurfObject">(object.ptr())) {
    return {unsigned_integer, 8, handle_value(object.ptr())};
  }
  refuse_jax_tracer(object, *this);
  if (offers_array(object)) return read_array(object);
  fail<TypeMismatch>(position(), "unsupported type ", class_of(object),
                     PyObject_CheckBuffer(object.ptr()) != 0
                         ? "; copy host data with cuspid.to_device, or pass its bytes with cuspid.raw"
                         : "");
}

Argument KernelArguments::read_array(nb::handle array) {
  if (const View* view = instance<View>(array))
    return with_record(view->as_argument(), view->dtype);  // Views never change.
  try {
    if (outer_ == nullptr && !kernel_.may_need_layout(view().size())) [[likely]] {
      const std::span earlier = arrays_.items();
      auto [facts, owner] = array_for_launch(array, stream_, earlier.empty() ? nullptr : &earlier.back());
      if (facts.type.size() != 0 && facts.space != MemorySpace::host) [[likely]]
        return {arrays_.push_back(facts), &owners_.push_back(std::move(owner))};
    }
    const auto whole = std::make_shared<View>(view_for_work(array, stream_));
    hold(whole);
    return with_record(whole->as_argument(), whole->dtype);
  } catch (const ExchangeError& error) {
    fail<ExchangeError>(position(), error.what());
  }
}

Argument KernelArguments::with_record(Argument array, nb::handle dtype) {
  if (array.facts->type.size() != 0 || !dtype.is_valid() || dtype.is_none()) return array;
  ArrayFacts& facts = arrays_.push_back(*array.facts);
  if (const std::string kind = nb::cast<std::string>(dtype.attr("kind"));
      (kind == "M" || kind == "m") && is_true(dtype.attr("isnative"))) {
    facts.type = DataType::of<std::int64_t>();  // Dates and durations count their unit.
  } else {
    facts.record = record_layout(dtype);
  }
  array.facts = &facts;
  return array;
}

Argument KernelArguments::read_members(nb::handle container) {
  int depth = 0;
  for (const KernelArguments* each = outer_; each != nullptr; each = each->outer_) ++depth;
  if (depth >= deepest_members)
    fail<TypeMismatch>(position(), "its members are nested more than ", deepest_members, " deep");
  if (const Py_ssize_t count = PyObject_Length(container.ptr()); count > most_members) {
    fail<TypeMismatch>(position(), "unsupported type: a ", class_of(container), " of ", count,
                       " values, where a struct has at most ", most_members,
                       "; copy host data with cuspid.to_device");
  }
  const auto inner = std::make_shared<InnerArguments>();
  hold(inner);
  const bool is_named = PyDict_Check(container.ptr());
  const nb::object fixed = is_named ? nb::steal(PyDict_Copy(container.ptr())) : nb::borrow(container);
  if (!fixed.is_valid()) throw nb::python_error();
  inner->values = nb::tuple(is_named ? nb::object(nb::borrow<nb::dict>(fixed).values()) : fixed);
  if (is_named) inner->keys = nb::tuple(fixed);
  for (const nb::handle key : inner->keys) {
    if (!nb::try_cast(key, inner->names.emplace_back(), false))
      fail<TypeMismatch>(position(), "the name of a member must be a str, got ", class_of(key));
  }
  inner->arguments.emplace(
      kernel_, std::span(PySequence_Fast_ITEMS(inner->values.ptr()), inner->values.size()), stream_, this);
  return Argument(inner->arguments->view(), inner->names.empty() ? nullptr : inner->names.data());
}

Argument KernelArguments::read_large_integer(nb::handle number) {
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0) return {Argument::Kind::signed_integer, 0, static_cast<std::uint64_t>(value)};
  const std::uint64_t bits = PyLong_AsUnsignedLongLong(number.ptr());
  if (PyErr_Occurred() == nullptr) return {Argument::Kind::unsigned_integer, 0, bits};
  PyErr_Clear();
  const bool is_negative = overflow < 0;
  if (nb::cast<std::size_t>((is_negative ? ~number : nb::borrow(number)).attr("bit_length")()) <=
      (is_negative ? 127U : 128U)) {
    const nb::object bytes = number.attr("to_bytes")(16, "little", "signed"_a = is_negative);
    return hold_bytes(is_negative ? Argument::Kind::signed_128 : Argument::Kind::unsigned_128,
                      BytesView(bytes).bytes());
  }
  const double real = PyLong_AsDouble(number.ptr());  // Only a float can take it.
  if (PyErr_Occurred() == nullptr) return {real, 0};
  PyErr_Clear();
  fail<std::overflow_error>(position(), "got an integer of ", repr_of(number.attr("bit_length")()),
                            " bits, which is outside the range of its parameter");
}

Argument KernelArguments::hold_bytes(Argument::Kind kind, std::span<const std::byte> bytes,
                                     const RecordLayout* record) {
  const auto copy = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
  hold(copy);
  return {kind, *copy, record};
}

std::string KernelArguments::position() const {
  if (outer_ != nullptr) return outer_->position();
  return concat("kernel '", kernel_.name(), "', argument ", view().size() + 1, ": ");
}

void bind_arguments(nb::module_& m) {
  bind_class<RawArgument>(
      m, "cuspid", "raw",
      "A kernel argument passed as its bytes, unconverted, to a parameter of the same size.")
      .def(
          "__init__",
          [](RawArgument* self, nb::handle value) {
            const BytesView view(value);
            new (self) RawArgument{{view.bytes().begin(), view.bytes().end()}};
          },
          "value"_a);
}

}  // namespace cuspid::python
