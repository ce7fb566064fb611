#pragma once

#include <cstdint>
#include <set>

#include "compiler/initializers.hpp"

namespace cuspid::cpu {

/// Each does what those before it do.
enum class CastCare : std::uint8_t { initializers, held, unfolded };

/// Only the compiler can tell `T(x)` from a call, or `(T)-x` from a difference. So whatever has the name of a
/// type is taken for a cast, until the compiler refuses it as one.
struct CastRewriting {
  CastCare care = CastCare::initializers;
  bool is_for_clang = false;
  bool marks_places = false;          ///< Then diagnostics name the cast, and no longer the line.
  std::set<std::size_t> look_alikes;  ///< The places of their opening brackets.

  /// From the diagnostics of a source with marked places. Returns whether any are new.
  bool add_look_alikes(std::string_view diagnostics);
};

/// Puts the types of cuspid/cast_types.h around what may convert to an integer. `tokens` are the user's of
/// `text`.
Replacements rewrite_casts(std::string_view text, const std::vector<std::string_view>& tokens,
                           const CodeRanges& code, const CastRewriting& how);

/// The same for the constexpr functions of the host's libraries, whose casts Clang may fold.
std::string with_library_casts(std::string_view text, CastRewriting how);

}  // namespace cuspid::cpu
