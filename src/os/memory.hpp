#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

namespace cuspid::os {

/// Of the host's physical memory, in bytes.
std::pair<std::size_t, std::size_t> free_and_total_memory() noexcept;

/// As `text.find(part)`, but by the C library, which is many times faster. Null if it is not there.
const char* find_bytes(std::string_view text, std::string_view part) noexcept;

}  // namespace cuspid::os
