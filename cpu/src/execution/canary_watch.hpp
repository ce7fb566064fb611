#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kernel/grid.hpp"

namespace cuspid::cpu {

/// The canaries behind the buffers that a kernel's arguments point into.
class CanaryWatch {
 public:
  CanaryWatch(std::span<const std::byte> arguments, GridHost& host);

  /// Looks at the first canary of each buffer, which is cheap enough to do after every thread.
  [[nodiscard]] bool first_are_intact() const {
    for (const std::span<const std::byte>& padding : paddings_) {
      if (padding.front() != canary) return false;
    }
    return true;
  }

  /// Looks at them all. Null if they are intact.
  [[nodiscard]] const void* find_damage() const;

 private:
  std::vector<std::span<const std::byte>> paddings_;
};

}  // namespace cuspid::cpu
