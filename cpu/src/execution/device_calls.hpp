#pragma once

#include <cuspid_abi.h>

namespace cuspid::cpu {

/// The functions that kernels call.
extern const __cuspid::Runtime device_calls;

}  // namespace cuspid::cpu
