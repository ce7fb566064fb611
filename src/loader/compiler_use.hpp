#pragma once

#include <string_view>

namespace cuspid::detail {

/// Marks a scope that calls into a compiler, for native::close_compilers. Never take a runtime's lock in it.
class CompilerUse {
 public:
  CompilerUse() noexcept;
  CompilerUse(const CompilerUse&) = delete;
  CompilerUse& operator=(const CompilerUse&) = delete;
  ~CompilerUse();
};

/// Throws CUDA_ERROR_NOT_SUPPORTED on the CPU device, which compiles C++ source and nothing else.
void require_nvidia_compilers(std::string_view task);

}  // namespace cuspid::detail
