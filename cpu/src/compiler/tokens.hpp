#pragma once

#include <string_view>
#include <vector>

namespace cuspid::cpu {

/// How the names of the CPU device's own headers begin in line markers and diagnostics.
inline constexpr std::string_view own_header_prefix = "<cuspid>/";

/// Splits preprocessed C++ into words, numbers, literals and single marks, each a part of `text`. It passes
/// over directives and over what came from the CPU device's own headers.
std::vector<std::string_view> user_tokens(std::string_view text);

bool is_word(std::string_view token);

}  // namespace cuspid::cpu
