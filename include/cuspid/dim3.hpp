#pragma once

#include <concepts>
#include <cstdint>

namespace cuspid {

/// Up to three extents. They are kept wide and signed, so that a bad one is reported as it was given.
struct Dim3 {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;

  constexpr Dim3() = default;
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Dim3(X along_x, Y along_y = 1, Z along_z = 1)
      : x(static_cast<std::int64_t>(along_x)),
        y(static_cast<std::int64_t>(along_y)),
        z(static_cast<std::int64_t>(along_z)) {}

  bool operator==(const Dim3&) const = default;
};

}  // namespace cuspid
