#pragma once

// Names for stretches of host time, which Nsight Systems and other NVTX tools show on their timeline.
// Without such a tool attached they do nothing. They need no GPU.

#include <cstdint>
#include <string>

#include "cuspid/export.hpp"

namespace cuspid::nvtx {

/// 0xRRGGBB, or this to leave the choice to the tool.
inline constexpr std::int64_t any_color = -1;

/// Marks an instant. Throws std::invalid_argument for a name with a NUL inside, or a colour out of range.
CUSPID_API void mark(const std::string& name, std::int64_t color = any_color);

/// Begin and end a range of the calling thread. Ranges nest.
CUSPID_API void push(const std::string& name, std::int64_t color = any_color);
CUSPID_API void pop() noexcept;

/// A range that lasts for a scope.
class Range {
 public:
  explicit Range(const std::string& name, std::int64_t color = any_color) { push(name, color); }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() { pop(); }
};

}  // namespace cuspid::nvtx
