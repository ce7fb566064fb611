#pragma once

#include "compiler/tokens.hpp"

namespace cuspid::cpu {

/// Sends the result of each cast that may be to an integer through `Held`; cuspid/casts.h says why. Types are
/// known by their names, and a name that may also be a variable's counts only where it cannot be that.
Replacements rewrite_casts(const std::vector<std::string_view>& tokens);

}  // namespace cuspid::cpu
