#pragma once

#include <optional>

#include "compiler/tokens.hpp"

namespace cuspid::cpu {

/// The tokens from `first` up to `end`.
struct Initializer {
  std::size_t first, end;
  std::optional<std::size_t>
      name;  ///< Of the variable, if the value is one expression and may be an integer's.
};

/// Those of members and parameters, where GCC checks no conversion, and those of other variables that have a
/// floating-point constant, which a compiler may convert by itself. Libraries are left out.
std::vector<Initializer> unchecked_initializers(const std::vector<std::string_view>& tokens,
                                                bool enters_functions);

}  // namespace cuspid::cpu
