#pragma once

#include <string_view>

#include "bindings/engine/type.hpp"

namespace cuspid::bindings {

/// Calls a C function with the words of a frame. A result narrower than a word leaves the rest undefined.
using Invoker = Word (*)(void* function, const Word* words);

/// The invoker for a list of parameter types as the generator spells it, such as "Word, float".
Invoker find_invoker(std::string_view shape);

}  // namespace cuspid::bindings
