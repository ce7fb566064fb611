#pragma once

#include <span>

#include "bindings/engine/type.hpp"

namespace cuspid::bindings {

/// The values of a C integer type.
struct Range {
  std::int64_t lowest;
  std::uint64_t highest;

  static constexpr Range of(std::size_t size, bool is_signed) noexcept {
    const std::uint64_t highest = ~std::uint64_t{0} >> (64 - 8 * size + (is_signed ? 1 : 0));
    return {is_signed ? static_cast<std::int64_t>(~highest) : 0, highest};
  }
  [[nodiscard]] constexpr bool holds(std::int64_t value) const noexcept {
    return value < 0 ? value >= lowest : static_cast<std::uint64_t>(value) <= highest;
  }
};

inline constexpr Range address_range = Range::of(sizeof(void*), false);

Word read_any_integer(PyObject* value, Range range);

/// Takes anything with __index__ or __int__.
inline Word read_integer(PyObject* value, Range range) {
#if PY_VERSION_HEX >= 0x030C0000
  const auto* number = reinterpret_cast<PyLongObject*>(value);
  if (PyLong_Check(value) && PyUnstable_Long_IsCompact(number)) [[likely]] {
    const Py_ssize_t small = PyUnstable_Long_CompactValue(number);
    if (range.holds(small)) [[likely]]
      return static_cast<Word>(small);
  }
#endif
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

/// The items of a list or tuple as they are now, held by `keeper`. None has no items.
std::span<PyObject* const> read_items(PyObject* value, Keeper& keeper);

nb::object load_list(const Type& item, const std::byte* items, std::size_t length, const Keeper* keeper);

}  // namespace cuspid::bindings
