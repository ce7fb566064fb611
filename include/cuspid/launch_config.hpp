#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>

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

struct LaunchConfig {
  Dim3 grid = {};                    ///< Counts clusters if `cluster` is set, else blocks.
  std::optional<Dim3> cluster = {};  ///< Blocks in a cluster; needs compute capability 9.0.
  Dim3 block = {};                   ///< Threads in a block.
  std::size_t shmem_size = 0;        ///< Bytes of dynamic shared memory, up to the device's opt-in limit.
  bool is_cooperative = false;       ///< Allow synchronising the whole grid.
  bool programmatic_stream_serialization = false;  ///< Allow starting before the previous kernel ends.

  bool operator==(const LaunchConfig&) const = default;
};

}  // namespace cuspid
