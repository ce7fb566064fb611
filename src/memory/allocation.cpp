#include "memory/allocation.hpp"

#include <cstdio>

#include "base/capture.hpp"
#include "base/stream_state.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"

namespace cuspid::detail {
namespace {

/// CUDA cannot be called from a host callback, and a capturing stream takes no free and no wait.
bool must_free_later(const Allocation& allocation) {
  if (in_host_callback) return true;
  if (!any_capture_is_open() || allocation.is_graph_memory) return false;
  const StreamScope scope(allocation.deallocation_stream);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return CUSPID_CU_STATUS(cuStreamIsCapturing, scope.handle(), &status) ==
             CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void free_later(Allocation& dying) {
  auto heir = std::make_shared<Allocation>(dying.data, dying.size, std::move(dying.resource),
                                           dying.deallocation_stream, std::move(dying.owner),
                                           std::move(dying.resource_face));
  heir->is_graph_memory = dying.is_graph_memory;
  retry_release_later(std::move(heir));
}

}  // namespace

Allocation::~Allocation() {
  if (!resource || driver_is_gone()) return;
  try {
    if (must_free_later(*this)) [[unlikely]] {
      free_later(*this);
      return;
    }
    std::optional<RelaxedCaptureScope> relaxed;
    if (any_capture_is_open()) relaxed.emplace();
    const native::HostUnlocked unlocked;
    resource->deallocate(data, size, deallocation_stream);
  } catch (const Error& error) {
    report_failed_release(static_cast<CUresult>(error.code()), "freeing a Buffer");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cuspid: freeing a Buffer failed: %s\n", error.what());
  }
}

void check_allocation(CUresult status, const char* call, std::size_t size, const Stream& stream) {
  if (status != CUDA_ERROR_OUT_OF_MEMORY) [[likely]]
    return check(status, call);
  const ContextScope scope(stream.context());
  std::size_t free = 0;
  std::size_t total = 0;
  CUSPID_CU(cuMemGetInfo, &free, &total);
  throw_status(status, concat(call, " could not allocate ", size, " bytes; the device has ", free, " of ",
                              total, " bytes free"));
}

}  // namespace cuspid::detail
