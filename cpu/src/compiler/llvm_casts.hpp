#pragma once

#include <string>
#include <string_view>

namespace cuspid::cpu {

/// Replaces the saturating conversions in Clang's unoptimised IR by a GPU's; see cuspid/casts.h.
std::string with_gpu_conversions(std::string_view llvm_ir);

}  // namespace cuspid::cpu
