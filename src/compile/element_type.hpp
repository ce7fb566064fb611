#pragma once

#include "cuspid/data_type.hpp"
#include "cuspid/parameter.hpp"

namespace cuspid::detail {

/// The type of array that a pointer parameter takes; unknown if any will do.
DataType element_type(const Parameter& parameter);

}  // namespace cuspid::detail
