#pragma once

#include <string>
#include <string_view>

namespace cuspid::cpu {

/// Leaves out the functions and structs of the CPU device's own headers that nothing names, since parsing
/// them takes longer than compiling a small kernel. Every line keeps its number. The text must hold no host
/// library.
std::string without_unused_built_ins(std::string_view preprocessed);

}  // namespace cuspid::cpu
