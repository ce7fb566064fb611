#pragma once

#include "compiler/tokens.hpp"

namespace cuspid::cpu {

/// What to put in the place of some tokens, so that shifts that may be too long go through cuspid/shifts.h.
/// What may be anything else stays as it is.
Replacements rewrite_shifts(const std::vector<std::string_view>& tokens);

}  // namespace cuspid::cpu
