#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "bindings/handle_object.hpp"

// The handle classes of cuspid.bindings, for any extension of the package. Everything here needs the GIL.

namespace cuspid::python {

/// A string literal as a template argument.
template <std::size_t Size>
struct FixedName {
  constexpr FixedName(const char (&name)[Size]) { std::copy_n(name, Size, text); }
  char text[Size] = {};
};

struct HandleClass {
  PyTypeObject* type = nullptr;
  Cell cell = Cell::uint64;
};

[[gnu::cold]] inline HandleClass find_handle_class(const char* name) {
  nanobind::object type = nanobind::module_::import_("cuspid.bindings._types").attr(name);
  const Cell cell = as_handle(type().ptr())->cell;
  return {reinterpret_cast<PyTypeObject*>(type.release().ptr()), cell};
}

template <FixedName Name>
const HandleClass& handle_class() {
  // No static initialiser does the import, which may release the GIL.
  static constinit HandleClass known;
  if (known.type == nullptr) [[unlikely]]
    known = find_handle_class(Name.text);
  return known;
}

/// A new instance of the class `Name`, as in make_handle<"CUstream">(value).
template <FixedName Name>
nanobind::object make_handle(std::uint64_t value) {
  const HandleClass& found = handle_class<Name>();
  PyObject* handle = new_handle(found.type, found.cell, value);
  if (handle == nullptr) [[unlikely]]
    throw nanobind::python_error();
  return nanobind::steal(handle);
}

/// Whether `object` is an instance of the class `Name`. If so, handle_value() reads it.
template <FixedName Name>
bool is_handle(PyObject* object) {
  return PyObject_TypeCheck(object, handle_class<Name>().type) != 0;
}

}  // namespace cuspid::python
