#pragma once

#include <string_view>
#include <vector>

namespace cuspid::cpu {

/// Of an implicit conversion from a floating-point type to an integer one.
struct ConversionWarning {
  std::string_view place;  ///< All that comes before the word "warning".
  std::string_view type;   ///< The integer's, in keywords.
  bool is_misfit;          ///< Whether it is of a constant that does not fit.
  bool folds_alike;        ///< Whether it is known to be one that the compiler folds as a GPU converts it.
};

/// From what GCC or Clang says with -Wfloat-conversion, but for constants that are known to fit.
std::vector<ConversionWarning> conversion_warnings(std::string_view diagnostics);

}  // namespace cuspid::cpu
