#include "memory/allocation.hpp"

#include <cstdio>

#include "base/capture.hpp"
#include "base/stream_state.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "memory/ordering.hpp"
#include "os/memory.hpp"

namespace cuspid::detail {
namespace {

/// CUDA cannot be called from a host callback, and a capturing stream takes no free and no wait.
bool must_free_later(const Allocation& allocation) {
  if (in_host_callback) return true;
  if (!any_capture_is_open() || allocation.is_graph_memory) return false;
  return is_held_by_capture(allocation.deallocation_stream);
}

void free_later(Allocation& dying) {
  auto heir = std::make_shared<Allocation>(dying.data, dying.size, std::move(dying.resource),
                                           dying.deallocation_stream, std::move(dying.owner),
                                           std::move(dying.resource_face));
  heir->is_graph_memory = dying.is_graph_memory;
  heir->is_lent_to_legacy_stream = dying.is_lent_to_legacy_stream.load();
  retry_release_later(std::move(heir));
}

void deallocate_or_defer(Allocation& dying) {
  try {
    dying.resource->deallocate(dying.data, dying.size, dying.deallocation_stream);
  } catch (const Error& error) {
    // Only this refusal shows that another library is capturing the stream. It leaves the capture valid.
    if (error.code() != CUDA_ERROR_INVALID_VALUE || dying.is_graph_memory ||
        !is_held_by_capture(dying.deallocation_stream))
      throw;
    free_later(dying);
  }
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
    std::optional<native::HostUnlocked> unlocked;
    if (is_lent_to_legacy_stream || !resource->unlocks_host_itself()) unlocked.emplace();
    if (is_lent_to_legacy_stream) follow_legacy_stream(deallocation_stream);
    deallocate_or_defer(*this);
  } catch (const Error& error) {
    report_failed_release(static_cast<CUresult>(error.code()), "freeing a Buffer");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cuspid: freeing a Buffer failed: %s\n", error.what());
  }
}

void use_on_stream(const Buffer& buffer, CUstream stream) {
  buffer.state().note_use(stream);
  retain_if_capturing(stream, buffer.share());
}

void throw_allocation_error(CUresult status, const char* call, std::size_t size, int device,
                            std::size_t max_size) {
  if (status != CUDA_ERROR_OUT_OF_MEMORY) native::throw_driver_error(status, call);
  std::size_t free = 0;
  std::size_t total = 0;
  if (device >= 0) {
    const ContextScope scope(Device(device).context());
    CUSPID_CU(cuMemGetInfo, &free, &total);
  } else {
    std::tie(free, total) = os::free_and_total_memory();
  }
  throw_status(status,
               concat(call, " could not allocate ", size, " bytes; ",
                      device >= 0 ? concat("device ", device) : "the host", " has ", free, " of ", total,
                      " bytes free", max_size > 0 ? concat(", and the pool's max_size is ", max_size) : ""));
}

}  // namespace cuspid::detail
