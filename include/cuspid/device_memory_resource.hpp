#pragma once

#include <vector>

#include "cuspid/device.hpp"
#include "cuspid/memory_pool.hpp"

namespace cuspid {

struct DeviceMemoryResourceOptions {
  bool ipc_enabled = false;  ///< Allow sharing with other processes.
  std::size_t max_size = 0;  ///< In bytes, rounded up by the driver; 0 leaves it to the driver.
};

/// A pool of one device's memory.
class CUSPID_API DeviceMemoryResource : public MemoryPool {
 public:
  /// Borrows the device's current pool. Unless the pool has been told otherwise, it then keeps freed
  /// memory for reuse instead of returning it at each synchronisation.
  explicit DeviceMemoryResource(const Device& device);
  /// Makes a pool of its own.
  DeviceMemoryResource(const Device& device, const DeviceMemoryResourceOptions& options);
  /// Imports another process's pool.
  DeviceMemoryResource(const Device& device, const IpcAllocationHandle& handle);

  [[nodiscard]] bool is_host_accessible() const override { return false; }
  [[nodiscard]] int device_id() const override { return device_.ordinal(); }

  /// The other devices that may use the memory.
  [[nodiscard]] std::vector<Device> peer_accessible_by() const;
  /// Grants these access and takes it from all others. The pool's own device is skipped.
  void set_peer_accessible_by(const std::vector<Device>& peers);

 private:
  Device device_;
};

}  // namespace cuspid
