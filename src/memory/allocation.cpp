#include "memory/allocation.hpp"

#include <cstdio>

#include "base/capture.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "loader/backend.hpp"
#include "memory/ordering.hpp"
#include "os/memory.hpp"

namespace cuspid::detail {
namespace {

void free_later(Allocation& dying) {
  auto heir = std::make_shared<Allocation>(dying.data, dying.size, std::move(dying.resource),
                                           dying.deallocation_stream, std::move(dying.owner),
                                           std::move(dying.resource_face));
  heir->is_graph_memory = dying.is_graph_memory;
  heir->is_lent_to_legacy_stream = dying.is_lent_to_legacy_stream.load();
  retry_release_later(std::move(heir));
}

void give_back_to_resource(Allocation& dying) {
  if (in_host_callback) [[unlikely]]
    return free_later(dying);  // CUDA cannot be called here.
  const auto deallocate = [&] {
    dying.resource->deallocate(dying.data, dying.size, dying.deallocation_stream);
  };
  if (dying.resource->unlocks_host_itself() && !dying.is_lent_to_legacy_stream && !any_capture_is_open())
    return deallocate();
  const native::HostUnlocked unlocked;
  if (!has_driver()) return deallocate();
  // A collector can free at any moment, also during a capture of another library's. A capturing stream takes
  // no free and no wait, and outside a relaxed scope a free on any other stream would end the capture.
  const Stream& stream = dying.deallocation_stream;
  const bool can_ask_afterwards = dying.is_pool_memory && !stream.is_default() && !any_capture_is_open();
  if (!can_ask_afterwards && !dying.is_graph_memory && is_held_by_capture(stream)) return free_later(dying);
  const RelaxedCaptureScope relaxed;
  if (dying.is_lent_to_legacy_stream) follow_legacy_stream(stream);
  try {
    deallocate();
  } catch (const Error&) {
    if (!can_ask_afterwards || !is_held_by_capture(stream)) throw;
    free_later(dying);
  }
}

}  // namespace

Allocation::~Allocation() {
  if (!resource || driver_is_gone()) return;
  try {
    give_back_to_resource(*this);
  } catch (const Error& error) {
    report_failed_release(static_cast<CUresult>(error.code()), "freeing a Buffer");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cuspid: freeing a Buffer failed: %s\n", error.what());
  }
}

void throw_allocation_error(CUresult status, const char* call, std::size_t size, int device,
                            std::size_t max_size) {
  if (status != CUDA_ERROR_OUT_OF_MEMORY) native::throw_driver_error(status, call);
  const std::string reason = backend_error_detail(status);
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
                      " bytes free", max_size > 0 ? concat(", and the pool's max_size is ", max_size) : "",
                      reason.empty() ? "" : "; " + reason));
}

}  // namespace cuspid::detail
