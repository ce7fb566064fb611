#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cuspid::cpu {

/// New texts for the brackets after a kernel's pointer parameters; see cuspid/subscripts.h. `parameters` and
/// `body` are the places of the opening parenthesis and brace.
std::map<std::size_t, std::string> rewrite_subscripts(const std::vector<std::string_view>& tokens,
                                                      std::size_t parameters, std::size_t body);

}  // namespace cuspid::cpu
