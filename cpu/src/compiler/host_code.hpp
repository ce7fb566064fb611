#pragma once

#include "compiler/host_source.hpp"

// Host code is compiled, since its launches instantiate templates, and is then cut off from all it refers to.

namespace cuspid::cpu {

/// The device variables that may get their values from the code that initialises the host's. NVIDIA's
/// compiler takes more for constant than the host's does.
VariableNames variables_set_at_load(std::string_view object, const ProgramWithHostCode& program);

/// An object file in which what no kernel or device variable reaches has no size and needs no symbol, and in
/// which none of it runs at load. Throws BuildError if a kernel launches another.
std::string without_host_code(std::string object, const ProgramWithHostCode& program);

}  // namespace cuspid::cpu
