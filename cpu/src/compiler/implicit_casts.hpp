#pragma once

#include <cstdint>

#include "compiler/initializers.hpp"

namespace cuspid::cpu {

/// Only the compiler can tell which operands are converted to integers. It is asked with a marked source, and
/// its warnings name them.
struct ImplicitCasts {
  /// Without the rewriting, an optional operand is still right or a fault. If the compiler names one in spite
  /// of the rewriting, an optional one is left as it was, and an essential one is out of reach.
  enum class Need : std::uint8_t { none, optional, essential, out_of_reach };

  bool is_for_clang = false;
  bool enters_functions = false;
  bool takes_optional = true;
  bool marks_places = false;             ///< Then diagnostics name the operand, and no longer the line.
  std::map<std::size_t, Need> operands;  ///< By their first tokens.

  /// From the diagnostics of a source with marked places. Returns whether they told anything new.
  bool add_operands(std::string_view diagnostics);

  /// For a source that does not compile with them. Returns whether there were any.
  bool drop_optional();
};

/// Puts `Implicit` of cuspid/cast_types.h before the operands, in addition to the other `replacements`.
void rewrite_implicit_casts(const std::vector<std::string_view>& tokens, const CodeRanges& code,
                            const ImplicitCasts& how, Replacements& replacements);

}  // namespace cuspid::cpu
