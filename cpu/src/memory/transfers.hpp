#pragma once

#include "context/task.hpp"

namespace cuspid::cpu::driver {

SharedTask make_copy_task(const CUDA_MEMCPY3D& copy);
SharedTask make_fill_task(const CUDA_MEMSET_NODE_PARAMS_v2& fill);

}  // namespace cuspid::cpu::driver
