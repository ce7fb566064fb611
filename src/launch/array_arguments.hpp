#pragma once

#include <span>
#include <string>

#include "cuspid/argument.hpp"
#include "cuspid/parameter.hpp"

// Arrays as kernel arguments: what is refused, and how a launch is ordered with the arrays' libraries.

namespace cuspid::detail {

/// Throws unless a kernel on `stream` can take `array` as a pointer to `element`.
void check_array(const ArrayFacts& array, const Parameter& parameter, DataType element, const Stream& stream,
                 const std::string& kernel, std::size_t index);

/// Call these before and after a launch with arguments that PackedArguments::needs_ordering() reports.
void wait_for_producers(std::span<const Argument> arguments, const Stream& stream);
void hand_back_arrays(std::span<const Argument> arguments, const Stream& stream);

}  // namespace cuspid::detail
