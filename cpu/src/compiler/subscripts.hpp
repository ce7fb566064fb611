#pragma once

#include "compiler/tokens.hpp"

namespace cuspid::cpu {

/// New texts for the brackets after a kernel's pointer parameters; see cuspid/subscripts.h. `parameters` and
/// `body` are the places of the opening parenthesis and brace.
Replacements rewrite_subscripts(const std::vector<std::string_view>& tokens, std::size_t parameters,
                                std::size_t body);

}  // namespace cuspid::cpu
