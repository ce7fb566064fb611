#pragma once

#include <Python.h>

#include <cstdint>
#include <cstring>

namespace cuspid::python {

/// The C type in which a handle is stored.
enum class Cell : std::uint8_t { uint64, uint32, int32 };

/// An instance of any handle class.
struct HandleObject {
  PyObject base;
  void* address;  ///< Of `own`, or of the foreign cell that this object views.
  std::uint64_t own;
  Cell cell;
};

inline HandleObject* as_handle(PyObject* object) noexcept { return reinterpret_cast<HandleObject*>(object); }

/// The value of a handle, which `object` must be. A negative CUdevice is sign-extended.
inline std::uint64_t handle_value(PyObject* object) noexcept {
  const HandleObject& handle = *as_handle(object);
  if (handle.cell == Cell::uint64) [[likely]] {
    std::uint64_t value = 0;
    std::memcpy(&value, handle.address, sizeof value);
    return value;
  }
  std::int32_t value = 0;
  std::memcpy(&value, handle.address, sizeof value);
  return handle.cell == Cell::int32 ? static_cast<std::uint64_t>(value) : static_cast<std::uint32_t>(value);
}

/// A new instance of one of the built-in handle classes, or null with an error set.
inline PyObject* new_handle(PyTypeObject* type, Cell cell, std::uint64_t value) noexcept {
  HandleObject* handle = PyObject_New(HandleObject, type);
  if (handle == nullptr) [[unlikely]]
    return nullptr;
  handle->address = &handle->own;
  handle->own = value;
  handle->cell = cell;
  return &handle->base;
}

}  // namespace cuspid::python
