#include "os/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

#include "cuspid/native/system_calls.hpp"

namespace cuspid::os {

std::pair<std::size_t, std::size_t> free_and_total_memory() noexcept {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return {sysconf(_SC_AVPHYS_PAGES) * page, sysconf(_SC_PHYS_PAGES) * page};
}

const char* find_bytes(std::string_view text, std::string_view part) noexcept {
  return static_cast<const char*>(memmem(text.data(), text.size(), part.data(), part.size()));
}

bool is_mapped(const void* start, std::size_t size) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  const std::uintptr_t skipped = address % static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  return msync(reinterpret_cast<void*>(address - skipped), skipped + size, MS_ASYNC) == 0;
}

}  // namespace cuspid::os
