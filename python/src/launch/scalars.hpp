#pragma once

#include <array>
#include <cstring>

#include "launch/arguments.hpp"

// NumPy's and ctypes' scalars and records, read through the buffer protocol so that neither is imported.

namespace cuspid::python {

/// Where the instances of one NumPy scalar type keep their value. It is learnt from the first one seen.
struct ScalarLayout {
  PyTypeObject* type;
  Argument::Kind kind;
  std::uint8_t size;
  std::uint8_t offset;
};

/// Ends with at least one empty row.
inline constinit std::array<ScalarLayout, 16> scalar_layouts{};

template <class T>
T load_scalar(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// Reads a float of 4 or 8 bytes, or an integer of 1, 2, 4 or 8.
inline Argument scalar_argument(Argument::Kind kind, std::size_t size, const void* bytes) {
  if (kind == Argument::Kind::floating)
    return {size == 4 ? load_scalar<float>(bytes) : load_scalar<double>(bytes), size};
  const std::uint64_t bits = size == 4   ? load_scalar<std::uint32_t>(bytes)
                             : size == 8 ? load_scalar<std::uint64_t>(bytes)
                             : size == 2 ? load_scalar<std::uint16_t>(bytes)
                                         : load_scalar<std::uint8_t>(bytes);
  const std::uint64_t sign = kind == Argument::Kind::signed_integer ? std::uint64_t{1} << (8 * size - 1) : 0;
  return {kind, size, (bits ^ sign) - sign};
}

/// Returns nothing for an object that is not one value, such as an array.
std::optional<Argument> read_scalar(nb::handle object, KernelArguments& arguments);

}  // namespace cuspid::python
