#pragma once

#include <string>
#include <string_view>

namespace cuspid::cpu {

/// Puts `Guard` of cuspid/cast_types.h before each operand that Clang converts implicitly. `diagnostics` are
/// its warnings about `text`, with their ranges.
std::string with_folding_guards(std::string_view text, std::string_view diagnostics);

}  // namespace cuspid::cpu
