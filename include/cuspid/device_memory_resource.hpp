#pragma once

#include "cuspid/buffer.hpp"
#include "cuspid/device.hpp"
#include "cuspid/memory_resource.hpp"

struct CUmemPoolHandle_st;

namespace cuspid {

/// Stream-ordered device memory from one of the driver's pools.
class CUSPID_API DeviceMemoryResource : public MemoryResource {
 public:
  /// Borrows the device's current pool. Unless the pool has been told otherwise, it then keeps freed
  /// memory for reuse instead of returning it at each synchronisation.
  explicit DeviceMemoryResource(const Device& device);

  /// Throws std::runtime_error for a capturing stream.
  [[nodiscard]] Buffer allocate(std::size_t size, const Stream& stream) override;
  void deallocate(void* data, std::size_t size, const Stream& stream) override;

  [[nodiscard]] bool is_device_accessible() const override { return true; }
  [[nodiscard]] bool is_host_accessible() const override { return false; }
  [[nodiscard]] int device_id() const override { return device_.ordinal(); }
  [[nodiscard]] CUmemPoolHandle_st* native() const noexcept { return pool_; }

 private:
  Device device_;
  CUmemPoolHandle_st* pool_ = nullptr;
};

}  // namespace cuspid
