#pragma once

#include <span>

#include "bindings/engine/type.hpp"

namespace cuspid::bindings {

Word read_any_integer(PyObject* value, Range range);

/// Takes anything with __index__ or __int__.
inline Word read_integer(PyObject* value, Range range) {
  if (std::int64_t number = 0; read_small(value, number) && range.holds(number)) return number;
  if (PyLong_Check(value) && range.highest == UINT64_MAX) {  // An address, mostly.
    const Word wide = PyLong_AsSize_t(value);
    if (wide != SIZE_MAX) return wide;
    PyErr_Clear();
  }
  return read_any_integer(value, range);
}

double read_real(PyObject* value);
/// Refuses a finite number that a float would make infinite.
float narrow_real(double real);

/// Whether `value` is an instance of any handle class.
bool is_any_handle(PyObject* value);

/// What a `void*` was given: an address, or a buffer that `keeper` now holds.
struct Memory {
  Word address = 0;
  const Py_buffer* buffer = nullptr;
};

Memory read_memory(PyObject* value, Keeper& keeper);

/// The items of a sequence, valid until Python code runs. None has no items.
std::span<PyObject* const> read_items(PyObject* value, Keeper& keeper);

nb::object load_list(const Type& item, const std::byte* items, std::size_t length, const Keeper* keeper);

}  // namespace cuspid::bindings
