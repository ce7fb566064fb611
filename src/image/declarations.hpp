#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cuspid/parameter.hpp"

// Reads the `.entry` declarations of PTX.

namespace cuspid::detail {

struct Declaration {
  std::string_view text;  ///< From ".entry" to the end of the parameter list.
  std::string_view symbol;
  std::vector<Parameter> parameters;  ///< With kind and size.
};

/// Takes linear time on any text, and skips what it cannot read.
std::vector<Declaration> parse_declarations(std::string_view ptx);

/// The declarations of `ptx` without the code between them.
std::string extract_declarations(std::string_view ptx);

}  // namespace cuspid::detail
