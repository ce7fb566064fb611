#pragma once

#include <sstream>
#include <string>

namespace cuspid::cpu {

/// Writes `parts` one after another, whatever the program's locale.
template <class... Parts>
std::string text_of(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  ((text << parts), ...);
  return std::move(text).str();
}

}  // namespace cuspid::cpu
