#pragma once

#include <string_view>

namespace cuspid::cpu {

/// Whether an object file may lack a GPU's results for its conversions to integers; see cuspid/casts.h. It
/// tells by the checks that -fsanitize=float-cast-overflow has put in.
bool needs_careful_casts(std::string_view object, bool is_from_clang);

}  // namespace cuspid::cpu
