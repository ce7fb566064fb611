#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cuspid::detail {

/// What an array among a kernel's arguments covers, for the CPU device's checks. A table of these follows the
/// packed arguments, after `mark` at the next multiple of 8 bytes, and so goes wherever the arguments do.
struct ArgumentSlice {
  static constexpr std::string_view mark = "CUSLICES";

  /// Of every `stride` bytes, the first `used` hold the elements. Zeros stand for no axis.
  struct Axis {
    std::size_t stride;
    std::size_t used;
  };

  std::uintptr_t begin = 0;
  std::size_t size = 0;
  std::size_t parameter = SIZE_MAX;  ///< The pointer that it is given for, if any.
  std::array<Axis, 3> axes = {};     ///< From the longest stride down.
};

}  // namespace cuspid::detail
