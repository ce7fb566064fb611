#pragma once

#include <cstddef>
#include <optional>

#include "cuspid/dim3.hpp"
#include "cuspid/launch_attributes.hpp"

namespace cuspid {

struct LaunchConfig {
  Dim3 grid = {};                    ///< Counts clusters if `cluster` is set, else blocks.
  std::optional<Dim3> cluster = {};  ///< Blocks in a cluster; needs compute capability 9.0.
  Dim3 block = {};                   ///< Threads in a block.
  std::size_t shmem_size = 0;        ///< Bytes of dynamic shared memory, up to the device's opt-in limit.
  bool is_cooperative = false;       ///< Allow synchronising the whole grid.
  bool programmatic_stream_serialization = false;  ///< Allow starting before the previous kernel ends.
  std::optional<LaunchAttributes> attributes = std::nullopt;

  bool operator==(const LaunchConfig&) const = default;
};

}  // namespace cuspid
