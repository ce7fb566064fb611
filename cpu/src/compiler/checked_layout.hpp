#pragma once

#include <string>
#include <string_view>

#include "kernel/memory_map.hpp"

namespace cuspid::cpu {

/// The object file with unused bytes between its variables, each of which has a section.
std::string spread_variables(std::string object);

MemoryMap map_memory(std::string_view shared_object);

}  // namespace cuspid::cpu
