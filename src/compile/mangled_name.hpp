#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cuspid/parameter.hpp"

namespace cuspid::detail {

struct DemangledKernel {
  std::string name;                   ///< With template arguments.
  std::vector<Parameter> parameters;  ///< With their types, and kind and size if the type's name tells them.
};

/// Empty if `symbol` is not the mangled name of a function.
std::optional<DemangledKernel> demangle_kernel(const std::string& symbol);

}  // namespace cuspid::detail
