#pragma once

#include <atomic>
#include <mutex>

#include "base/capture.hpp"
#include "base/context_state.hpp"
#include "cuspid/buffer.hpp"
#include "cuspid/location.hpp"
#include "loader/entries/memory.hpp"

namespace cuspid::detail {

/// What the copies of a Buffer share.
struct Allocation {
  void* data;
  std::size_t size;
  std::shared_ptr<MemoryResource> resource;
  Stream deallocation_stream;
  Owner owner = nullptr;
  Buffer::Face resource_face{nullptr, nullptr};
  std::mutex stream_mutex{};
  bool is_graph_memory = false;  ///< Its free may be recorded in a capture.
  bool is_pool_memory = false;   ///< A capturing stream refuses its free, and carries on.

  /// The stream it was allocated on. While all its work goes there, an export waits for that stream alone.
  CUstream home = deallocation_stream.native();
  std::atomic<bool> has_left_home = home == CU_STREAM_PER_THREAD;
  /// Another library works on it in the legacy default stream, which the free must then follow.
  std::atomic<bool> is_lent_to_legacy_stream = false;

  ~Allocation();

  static Allocation& of(const Owner& buffer_share) noexcept {
    return *static_cast<Allocation*>(const_cast<void*>(buffer_share.get()));
  }

  void note_use(CUstream stream) noexcept {
    // A captured graph can be launched on any stream.
    if ((stream != home || any_capture_is_open()) && !has_left_home.load(std::memory_order_relaxed))
      has_left_home.store(true, std::memory_order_relaxed);
  }

  [[nodiscard]] Stream current_stream();
  /// See Buffer::order_before.
  void order_before(const Stream& consumer);
};

inline CUdeviceptr device_pointer(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

inline CUmemLocation driver_location(const std::optional<Location>& location) noexcept {
  CUmemLocation result{};
  if (location) {
    result.type = static_cast<CUmemLocationType>(location->kind);
    result.id = location->id;
  }
  return result;
}

/// Every copy and fill passes each of its buffers through here, inside its StreamScope.
inline void use_on_stream(const Buffer& buffer, CUstream stream) {
  buffer.state().note_use(stream);
  retain_if_capturing(stream, buffer.share());
}

/// Throws for a failed allocation. Running out of memory is reported with the bytes asked for, the bytes
/// free on `device` (on the host for -1), and a pool's `max_size` if it has one.
[[noreturn, gnu::cold]] void throw_allocation_error(CUresult status, const char* call, std::size_t size,
                                                    int device, std::size_t max_size = 0);

/// Waits for `stream` and then runs `release`, even if the wait reports a fault.
template <class Release>
void release_after(const Stream& stream, const Release& release) {
  const ContextScope scope(stream.context());
  const CUresult waited = CUSPID_CU_STATUS(cuStreamSynchronize, stream.checked_native());
  release();
  check(waited, "cuStreamSynchronize");
}

}  // namespace cuspid::detail
