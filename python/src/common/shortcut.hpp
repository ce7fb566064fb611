#pragma once

// nanobind takes about 100 ns to match keywords and defaults, which is a third of some driver calls. A
// shortcut serves the usual form of such a call, and leaves every other to the general binding.

#include "common/binding.hpp"
#include "common/errors.hpp"

namespace cuspid::python {

/// The arguments of a call, as the vectorcall protocol passes them.
struct Call {
  PyObject* self;
  PyObject* const* arguments;
  Py_ssize_t positional_count;
  PyObject* keywords;

  /// Whether it has this many positional arguments and then just these keywords, which must be interned.
  template <class... Names>
  [[nodiscard]] bool is(Py_ssize_t count, Names... names) const noexcept {
    if (positional_count != count) return false;
    if (keywords == nullptr) return sizeof...(names) == 0;
    [[maybe_unused]] Py_ssize_t index = 0;
    return PyTuple_GET_SIZE(keywords) == sizeof...(names) &&
           ((PyTuple_GET_ITEM(keywords, index++) == names) && ...);
  }

  /// The argument's T, or null for another class. Keywords' values follow the positional ones.
  template <class T>
  [[nodiscard]] T* get(int index) const noexcept {
    return instance<T>(arguments[index]);
  }
};

/// As PyLong_AsLongLongAndOverflow for an int, without the call where it is small. Set `overflow` to 0 first.
inline std::int64_t long_value(PyObject* number, int& overflow) noexcept {
#if PY_VERSION_HEX >= 0x030C0000
  const auto* value = reinterpret_cast<PyLongObject*>(number);
  if (PyUnstable_Long_IsCompact(value) != 0) [[likely]]
    return PyUnstable_Long_CompactValue(value);
#endif
  return PyLong_AsLongLongAndOverflow(number, &overflow);
}

/// Interned when the extension loads.
inline PyObject* const stream_keyword = PyUnicode_InternFromString("stream");

/// Returns the call's result, or an empty object to pass the call on.
using Shortcut = nb::object (*)(const Call& call);

/// Runs `body` for a C function of Python's, which reports an exception by returning null.
template <class Body>
[[gnu::always_inline]] inline PyObject* result_or_null(Body&& body) {
  const BindingLock lock;
  try {
    return std::forward<Body>(body)().release().ptr();
  } catch (...) {
    set_error_from_exception();
    return nullptr;
  }
}

/// The members that shortcuts hide, by class and name. The type stubs are made from them.
nb::dict general_members();
nb::handle general_member(nb::handle type, const char* name);
nb::object call_general_method(nb::handle method, const Call& call);
void replace_method(nb::handle type, const char* name, _PyCFunctionFastWithKeywords function);
void replace_getter(nb::handle type, const char* name, getter function);

/// Puts a shortcut in front of a method that is bound already. The shortcut must check `call.self`.
template <Shortcut shortcut>
void add_shortcut(nb::handle type, const char* name) {
  static const nb::handle general = general_member(type, name);
  replace_method(type, name,
                 [](PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
                   return result_or_null([&] {
                     const Call call{self, arguments, count, keywords};
                     nb::object result = shortcut(call);
                     if (!result.is_valid()) [[unlikely]]
                       return call_general_method(general, call);
                     return result;
                   });
                 });
}

/// Serves a read-only property that is bound already straight from `get`.
template <class T, auto get>
void add_getter_shortcut(nb::handle type, const char* name) {
  static const nb::handle general = general_member(type, name);
  replace_getter(type, name, [](PyObject* self, void*) {
    return result_or_null([&]() -> nb::object {
      const T* value = instance<T>(self);
      return value != nullptr ? nb::cast(get(*value)) : nb::object(general.attr("fget")(nb::handle(self)));
    });
  });
}

/// Puts a shortcut in front of calling T's class. Subclasses do not inherit it.
template <class T, Shortcut shortcut>
void add_constructor_shortcut() {
  static const vectorcallfunc general = bound_type<T>->tp_vectorcall;
  bound_type<T>->tp_vectorcall = [](PyObject* type, PyObject* const* arguments, std::size_t flags,
                                    PyObject* keywords) {
    return result_or_null([&] {
      nb::object result = shortcut({type, arguments, PyVectorcall_NARGS(flags), keywords});
      return result.is_valid() ? std::move(result) : nb::steal(general(type, arguments, flags, keywords));
    });
  };
}

/// Gives each instance of `type` a word for its vectorcall function. Neither an instance nor a subclass may
/// exist yet, and the instances must have no `__dict__`.
void add_vectorcall_word(PyTypeObject* type);

/// Puts a shortcut in front of calling the instances of `type`, which spares a tuple and a dict.
template <Shortcut shortcut>
void add_call_shortcut(nb::handle type) {
  static const nb::handle general = nb::object(type.attr("__call__")).release();
  static constexpr vectorcallfunc enter = [](PyObject* self, PyObject* const* arguments, std::size_t flags,
                                             PyObject* keywords) {
    return result_or_null([&] {
      const Call call{self, arguments, PyVectorcall_NARGS(flags), keywords};
      nb::object result = shortcut(call);
      if (!result.is_valid()) [[unlikely]]
        return call_general_method(general, call);
      return result;
    });
  };
  auto* const slots = reinterpret_cast<PyTypeObject*>(type.ptr());
  add_vectorcall_word(slots);
  // An instance's word is null until its first call, which therefore comes here.
  slots->tp_call = [](PyObject* self, PyObject* arguments, PyObject* keywords) {
    *reinterpret_cast<vectorcallfunc*>(reinterpret_cast<char*>(self) + Py_TYPE(self)->tp_vectorcall_offset) =
        enter;
    return PyVectorcall_Call(self, arguments, keywords);
  };
}

}  // namespace cuspid::python
