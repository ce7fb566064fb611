#pragma once

#include <cstdint>
#include <sstream>
#include <string>

namespace cuspid::native {

/// Joins values into a message; stands in for std::format, which g++ 12 lacks.
template <class... Parts>
[[gnu::cold]] std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return std::move(text).str();
}

/// An address as Python's hex() writes it.
inline std::string hex(const void* address) {
  return concat("0x", std::hex, reinterpret_cast<std::uintptr_t>(address));
}

/// Throws `Exception` with the parts as its message, keeping that code off the caller's fast path.
template <class Exception, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Exception(concat(parts...));
}

}  // namespace cuspid::native

namespace cuspid {
using native::concat;
using native::fail;
}  // namespace cuspid
