#pragma once

#include <cstddef>

namespace cuspid::cpu::driver {

/// What the environment asks of the CPU device, read once.
struct Settings {
  int device_count;
  int driver_version;       ///< 13030 for CUDA 13.3.
  std::size_t memory_size;  ///< Of each device.
  bool checks;
  unsigned worker_count;  ///< Host threads that share the blocks of a grid.
};

/// Fails if a variable has a bad value.
const Settings& settings();

}  // namespace cuspid::cpu::driver
