#pragma once

#include <string_view>

namespace cuspid::cpu {

/// Whether an object file may lack a GPU's results for its conversions to integers; see cuspid/casts.h. It
/// tells by the checks that -fsanitize=float-cast-overflow has put in.
bool needs_careful_casts(std::string_view object, bool is_from_clang);

/// Whether GCC may have converted a constant that does not fit by itself; see cuspid/cast_macros.h.
bool has_folded_cast(std::string_view object);

}  // namespace cuspid::cpu
