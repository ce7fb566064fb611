#pragma once

#include "cuspid/buffer.hpp"
#include "cuspid/memory_resource.hpp"

namespace cuspid {

/// Page-locked host memory that every device can reach. Allocating and freeing are synchronous and slow.
class CUSPID_API LegacyPinnedMemoryResource : public MemoryResource {
 public:
  [[nodiscard]] Buffer allocate(std::size_t size, const Stream& stream) override;
  /// Waits for the work on `stream` first.
  void deallocate(void* data, std::size_t size, const Stream& stream) override;

  [[nodiscard]] bool is_device_accessible() const override { return true; }
  [[nodiscard]] bool is_host_accessible() const override { return true; }
  [[nodiscard]] int device_id() const override { return -1; }
};

}  // namespace cuspid
