#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <sstream>
#include <string>

namespace cuspid::cpu {

/// How the names of the CPU device's own headers begin in line markers and diagnostics.
inline constexpr std::string_view own_header_prefix = "<cuspid>/";

/// Writes `parts` one after another, whatever the program's locale.
template <class... Parts>
std::string text_of(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  ((text << parts), ...);
  return std::move(text).str();
}

inline std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;  // The demangler would read "f" as the type float.
  const std::unique_ptr<char, decltype(&std::free)> name(
      __cxxabiv1::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return name ? name.get() : symbol;
}

}  // namespace cuspid::cpu
