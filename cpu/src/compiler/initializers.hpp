#pragma once

#include "compiler/tokens.hpp"

namespace cuspid::cpu {

/// The tokens from `first` up to `end`.
struct TokenRange {
  std::size_t first, end;
};

/// Both are in order, and leave out CCCL.
struct CodeRanges {
  /// What may convert outside a function: the values of variables, members and parameters.
  std::vector<TokenRange> initializers;
  std::vector<TokenRange> function_bodies;
};

/// Of the parentheses after a declared name. It is true also of some parameters, which only their types tell
/// from values.
bool may_hold_initial_value(const std::vector<std::string_view>& tokens, std::size_t open, std::size_t close);

CodeRanges find_initializers(std::string_view text, const std::vector<std::string_view>& tokens);

}  // namespace cuspid::cpu
