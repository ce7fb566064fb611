#include "cuspid/legacy_pinned_memory_resource.hpp"

#include "base/stream_state.hpp"
#include "memory/allocation.hpp"

namespace cuspid {

Buffer LegacyPinnedMemoryResource::allocate(std::size_t size, const Stream& stream) {
  auto self = shared_from_this();
  const detail::ContextScope scope(stream.context());
  void* data = nullptr;
  if (size > 0) CUSPID_CU(cuMemHostAlloc, &data, size, CU_MEMHOSTALLOC_PORTABLE);
  return Buffer::adopt(data, size, std::move(self), stream);
}

void LegacyPinnedMemoryResource::deallocate(void* data, std::size_t /*size*/, const Stream& stream) {
  if (data == nullptr) return;
  const detail::StreamScope scope(stream);
  const CUresult waited = CUSPID_CU_STATUS(cuStreamSynchronize, scope.handle());
  CUSPID_CU(cuMemFreeHost, data);
  detail::check(waited, "cuStreamSynchronize");
}

}  // namespace cuspid
