#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/address_range.hpp"

namespace cuspid::cpu {

/// Where a module that was compiled with checks has its variables.
struct MemoryMap {
  struct Part : AddressRange {
    std::string symbol;
  };

  /// What is left unused after a variable, so that an overrun does not land in the next.
  static std::size_t gap_after(std::size_t size) { return std::min<std::size_t>(size, 64 << 10) + 4096; }

  /// Null if there are no parts.
  static const Part* nearest(const std::vector<Part>& parts, std::uintptr_t offset) {
    const auto found =
        std::ranges::min_element(parts, {}, [&](const Part& part) { return part.distance_to(offset); });
    return found == parts.end() ? nullptr : &*found;
  }

  // From the start of the module.
  std::size_t code_size = 0;
  std::size_t constant_size = 0;  ///< All up to the first variable.
  std::vector<Part> global;

  // From the start of a host thread's data.
  std::size_t thread_local_size = 0;
  std::vector<Part> shared;
  std::vector<Part> built_in;

  bool has_structs = true;  ///< Without any, no read takes in padding.
};

}  // namespace cuspid::cpu
