#pragma once

#include <set>
#include <string>
#include <string_view>

namespace cuspid::cpu {

using VariableNames = std::set<std::string, std::less<>>;

/// It puts the initialisers of device variables in a section of their own.
constexpr int device_initializer_priority = 40961;

struct ProgramWithHostCode {
  std::string text;
  VariableNames device_names;  ///< Among them are those of all device variables.
};

/// Turns the launches of preprocessed C++ into calls, and gives each device variable of `set_at_load` a
/// function that initialises it. Every line keeps its number.
ProgramWithHostCode rewrite_host_source(std::string_view preprocessed, const VariableNames& set_at_load = {});

}  // namespace cuspid::cpu
