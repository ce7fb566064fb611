#pragma once

#include <cstdint>

#include "cuspid/device.hpp"

namespace cuspid {

/// A place where memory can live.
struct Location {
  /// The numbers are the driver's.
  enum class Kind : std::uint8_t { device = 1, host = 2, host_numa = 3, host_numa_current = 4 };

  Kind kind;
  int id = 0;  ///< The device's ordinal, or the NUMA node.

  static Location of(const Device& device) noexcept { return {Kind::device, device.ordinal()}; }
  static Location host() noexcept { return {Kind::host}; }
  static Location numa_node(int node) noexcept { return {Kind::host_numa, node}; }

  bool operator==(const Location&) const = default;
};

}  // namespace cuspid
