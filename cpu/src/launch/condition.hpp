#pragma once

#include <optional>

#include "driver/handles.hpp"

namespace cuspid::cpu::driver {

/// The value that kernels set and a conditional node reads.
struct Condition final : Handled<Condition, void*> {
  static constexpr auto noun = "conditional handle";
  static constexpr auto bad_handle = CUDA_ERROR_INVALID_VALUE;

  CUcontext context = nullptr;
  std::optional<unsigned> value_at_launch;
  unsigned value = 0;
  bool has_node = false;
};

}  // namespace cuspid::cpu::driver
