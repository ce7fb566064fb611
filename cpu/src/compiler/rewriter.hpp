#pragma once

#include <string>
#include <string_view>

#include "compiler/casts.hpp"
#include "compiler/implicit_casts.hpp"

namespace cuspid::cpu {

struct RewriteOptions {
  bool for_checks = false;
  bool marks_used_atomics = false;  ///< See cuspid/atomics.h.
  CastRewriting casts = {};
  ImplicitCasts implicit_casts = {};
};

struct Rewritten {
  std::string text;
  bool uses_volatile = false;  ///< Then a thread may wait for another without calling anything.
  bool asks_for_active_lanes = false;
  bool has_cub = false;
  bool defines_structs = false;
  bool has_rewritten_casts = false;
  bool has_initializers = false;
};

/// Turns what macros cannot express into plain C++: kernels, shared memory, launch bounds, shifts and inline
/// PTX. Every line keeps its number, and malformed code is left for the compiler to report.
Rewritten rewrite(std::string_view preprocessed, const RewriteOptions& options = {});

}  // namespace cuspid::cpu
