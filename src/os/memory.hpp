#pragma once

#include <unistd.h>

#include <cstddef>
#include <utility>

namespace cuspid::os {

/// Of the host's physical memory, in bytes.
inline std::pair<std::size_t, std::size_t> free_and_total_memory() noexcept {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return {sysconf(_SC_AVPHYS_PAGES) * page, sysconf(_SC_PHYS_PAGES) * page};
}

}  // namespace cuspid::os
