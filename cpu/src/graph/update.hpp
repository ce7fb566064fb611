#pragma once

#include <optional>

#include "graph/plan.hpp"

// Which changes a GPU can make to an instantiated graph.

namespace cuspid::cpu::driver {

/// Both actions have the same type.
bool can_replace(const Action& present, const Action& wanted);

/// Why `present` cannot be updated to `wanted`, if it cannot.
std::optional<CUgraphExecUpdateResultInfo> find_mismatch(const Plan& present, const Plan& wanted);

/// The steps keep their source nodes, and stay enabled or disabled.
void take_parameters(Plan& present, const Plan& wanted);

}  // namespace cuspid::cpu::driver
