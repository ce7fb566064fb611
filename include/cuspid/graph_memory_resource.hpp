#pragma once

#include <cstdint>

#include "cuspid/buffer.hpp"
#include "cuspid/device.hpp"

namespace cuspid {

/// In bytes. The values are those of CUgraphMem_attribute.
enum class GraphMemoryUsage : std::uint8_t { used, used_peak, reserved, reserved_peak };

/// Memory that a graph allocates each time it runs. Dropping a Buffer during a capture records its free, so
/// these are the only buffers that a graph does not keep alive.
class CUSPID_API GraphMemoryResource : public MemoryResource {
 public:
  explicit GraphMemoryResource(const Device& device) noexcept : device_(device) {}

  /// Throws std::runtime_error unless `stream` is capturing.
  [[nodiscard]] Buffer allocate(std::size_t size, const Stream& stream) override;
  void deallocate(void* data, std::size_t size, const Stream& stream) override;

  [[nodiscard]] bool is_device_accessible() const override { return true; }
  [[nodiscard]] bool is_host_accessible() const override { return false; }
  [[nodiscard]] int device_id() const override { return device_.ordinal(); }

  /// Of all the graphs on the device.
  [[nodiscard]] std::uint64_t usage(GraphMemoryUsage which) const;
  void reset_peak(GraphMemoryUsage which) const;
  /// Returns what no running graph uses to the system.
  void trim() const;

 private:
  Device device_;
};

}  // namespace cuspid
