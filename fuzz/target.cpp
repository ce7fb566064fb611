// A libFuzzer target for the property that CUSPID_FUZZ_PROPERTY names.

#include <cstdint>
#include <cstdlib>

#include "properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (!cuspid::fuzz::CUSPID_FUZZ_PROPERTY({reinterpret_cast<const char*>(data), size})) std::abort();
  return 0;
}
