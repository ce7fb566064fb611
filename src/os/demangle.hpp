#pragma once

#include <string>

namespace cuspid::os {

/// Spells a symbol of the Itanium ABI, which device code follows on every host. Empty if it is none.
std::string demangle(const std::string& symbol);

}  // namespace cuspid::os
