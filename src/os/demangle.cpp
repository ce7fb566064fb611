#include "os/demangle.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace cuspid::os {

std::string demangle(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return text ? text.get() : "";
}

}  // namespace cuspid::os
