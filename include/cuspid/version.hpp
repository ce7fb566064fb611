#pragma once

#include <compare>
#include <string>

#include "cuspid/export.hpp"

namespace cuspid {

struct Version {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Version&) const = default;
  [[nodiscard]] std::string str() const { return std::to_string(major) + '.' + std::to_string(minor); }
};

/// The newest CUDA version that the driver supports. Throws LibraryNotFound without a driver.
CUSPID_API Version driver_version();

/// Whether a driver is installed. It may still have no device.
CUSPID_API bool has_driver();

/// The version of the NVRTC in use. Throws LibraryNotFound without one.
CUSPID_API Version nvrtc_version();

}  // namespace cuspid
