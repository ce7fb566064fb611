#pragma once

#include "cuspid/export.hpp"

namespace cuspid {

/// A device's limits and abilities, with one accessor for each row of device_properties.inc.
/// A property that the driver does not know reads as absent: 0, false, one sync domain, NUMA node -1.
class CUSPID_API DeviceProperties {
 public:
#define CUSPID_DEVICE_PROPERTY(type, name, id) \
  [[nodiscard]] type name() const { return static_cast<type>(attribute(id)); }
#include "cuspid/device_properties.inc"
#undef CUSPID_DEVICE_PROPERTY

  /// The value of any CUdevice_attribute.
  [[nodiscard]] int attribute(int id) const;

 private:
  friend class Device;
  explicit DeviceProperties(int ordinal) : ordinal_(ordinal) {}
  int ordinal_;
};

}  // namespace cuspid
