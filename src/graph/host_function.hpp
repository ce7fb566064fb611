#pragma once

#include "cuspid/callback.hpp"
#include "loader/entries/graph.hpp"

namespace cuspid::detail {

/// Throws std::invalid_argument for an empty function.
std::shared_ptr<HostFunction> store_host_function(HostFunction function);

/// The CUhostFn of every host node; `function` points at a HostFunction.
void CUDA_CB run_host_function(void* function) noexcept;

}  // namespace cuspid::detail
