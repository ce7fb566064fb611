// The resource behind Device::allocate.

#include "base/per_device.hpp"
#include "base/stream_state.hpp"
#include "cuspid/device_memory_resource.hpp"
#include "memory/allocation.hpp"

namespace cuspid {
namespace {

/// Device memory for the few devices that have no pools.
class SynchronousMemoryResource final : public MemoryResource {
 public:
  explicit SynchronousMemoryResource(const Device& device) : device_(device) {}

  Buffer allocate(std::size_t size, const Stream& stream) override {
    const Stream bound = stream.bound();
    const detail::ContextScope scope(device_.context());
    CUdeviceptr address = 0;
    if (const CUresult status = size == 0 ? CUDA_SUCCESS : CUSPID_CU_STATUS(cuMemAlloc, &address, size))
      detail::throw_allocation_error(status, "cuMemAlloc", size, device_id());
    return Buffer::adopt(reinterpret_cast<void*>(address), size, shared_from_this(), bound);
  }

  void deallocate(void* data, std::size_t /*size*/, const Stream& stream) override {
    detail::release_after(stream, [data] { CUSPID_CU(cuMemFree, detail::device_pointer(data)); });
  }

  [[nodiscard]] bool is_device_accessible() const override { return true; }
  [[nodiscard]] bool is_host_accessible() const override { return false; }
  [[nodiscard]] int device_id() const override { return device_.ordinal(); }

 private:
  Device device_;
};

const std::shared_ptr<MemoryResource>& default_resource(const Device& device) {
  static auto& resources = *new detail::PerDevice<std::shared_ptr<MemoryResource>>;
  return resources.get(device.ordinal(), [&]() -> std::shared_ptr<MemoryResource> {
    if (device.properties().memory_pools_supported()) return std::make_shared<DeviceMemoryResource>(device);
    return std::make_shared<SynchronousMemoryResource>(device);
  });
}

}  // namespace

std::shared_ptr<MemoryResource> Device::memory_resource() const { return default_resource(*this); }

Buffer Device::allocate(std::size_t size, const Stream& stream) const {
  return default_resource(*this)->allocate(size, stream);
}

}  // namespace cuspid
