#include "cuspid/device_memory_resource.hpp"

#include <limits>

#include "base/capture.hpp"
#include "base/stream_state.hpp"
#include "memory/allocation.hpp"

namespace cuspid {

DeviceMemoryResource::DeviceMemoryResource(const Device& device) : device_(device) {
  const detail::RelaxedCaptureScope relaxed;
  CUSPID_CU(cuDeviceGetMemPool, &pool_, device.ordinal());
  cuuint64_t threshold = 0;
  CUSPID_CU(cuMemPoolGetAttribute, pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
  if (threshold == 0) {
    threshold = std::numeric_limits<cuuint64_t>::max();
    CUSPID_CU(cuMemPoolSetAttribute, pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
  }
}

Buffer DeviceMemoryResource::allocate(std::size_t size, const Stream& stream) {
  auto self = shared_from_this();
  const detail::StreamScope scope(stream);
  if (stream.is_capturing()) {
    throw std::runtime_error("a pool cannot allocate on a capturing stream; use GraphMemoryResource there");
  }
  CUdeviceptr address = 0;
  detail::check_allocation(CUSPID_CU_STATUS(cuMemAllocFromPoolAsync, &address, size, pool_, scope.handle()),
                           "cuMemAllocFromPoolAsync", size, stream);
  return Buffer::adopt(reinterpret_cast<void*>(address), size, std::move(self), stream);
}

void DeviceMemoryResource::deallocate(void* data, std::size_t /*size*/, const Stream& stream) {
  const detail::StreamScope scope(stream);
  CUSPID_CU(cuMemFreeAsync, detail::device_pointer(data), scope.handle());
}

}  // namespace cuspid
