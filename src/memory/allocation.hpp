#pragma once

#include <functional>
#include <mutex>

#include "cuspid/buffer.hpp"
#include "cuspid/location.hpp"
#include "loader/entries/memory.hpp"
#include "order/usage.hpp"

namespace cuspid::detail {

/// How a resource takes memory back.
enum class FreeMode : std::uint8_t {
  in_stream_order,
  blocking,   ///< The driver waits for the device, so while that is busy the library's thread makes the call.
  hand_back,  ///< The host goes on using the memory, so the caller waits for its work.
  joining,    ///< Another API goes on using it after the deallocation stream, which so waits for its work.
  at_once,    ///< All its work has ended.
};

/// What the copies of a Buffer share.
struct Allocation {
  Allocation(void* start, std::size_t bytes, std::shared_ptr<MemoryResource> source, Stream stream,
             Owner keeps = nullptr);
  /// Takes over memory that cannot be freed yet.
  Allocation(Allocation&& dying) noexcept;
  Allocation& operator=(Allocation&&) = delete;
  ~Allocation();

  static Allocation& of(const Owner& buffer_share) noexcept {
    return *static_cast<Allocation*>(const_cast<void*>(buffer_share.get()));
  }

  [[nodiscard]] Stream current_stream();
  /// Counts as a write on the deallocation stream, whose timeline is null in a capture.
  void note_allocation(Timeline* on);
  /// Changes the deallocation stream. `is_old_alive` vouches for one that is borrowed without an owner.
  void move_to(const Stream& stream, bool is_old_alive = false);
  /// Notes that code whose work cannot be seen has the address.
  void expose() noexcept {
    if (usage.is_exposed.load(std::memory_order_relaxed)) return;
    usage.is_exposed = true;
    const BacklogPause flush(BacklogPause::All{});
  }
  /// Counts all the work so far on the deallocation stream as a write, for launches that had only the
  /// address.
  void note_unseen_work();
  /// Whether it is the library's to free and out of the host's reach.
  [[nodiscard]] bool is_private_to_device();

  Usage usage;
  void* const data;
  const std::size_t size;
  std::shared_ptr<MemoryResource> resource;
  Owner owner;
  Buffer::Face resource_face{nullptr, nullptr};
  FreeMode free_mode = FreeMode::in_stream_order;
  std::atomic<bool> is_known_private = false;
  bool is_pool_memory = false;  ///< A capturing stream refuses its free, and carries on.

  std::mutex stream_mutex;  ///< Guards these two.
  Stream deallocation_stream;
  std::shared_ptr<Timeline> timeline;  ///< That stream's, if it is known and the same in every thread.
};

/// As Buffer::adopt(). Memory in stream order counts as written on `stream`.
Buffer adopt(void* data, std::size_t size, std::shared_ptr<MemoryResource> resource, Stream stream,
             FreeMode mode);
/// As that in stream order, for a bound stream and its timeline, which is null in a capture.
Buffer adopt(void* data, std::size_t size, std::shared_ptr<MemoryResource> resource, Stream stream,
             Timeline* timeline);

/// As Buffer::checked_native(), for work that the library follows.
inline void* address_of(const Buffer& buffer) { return buffer.Handle::checked_native(); }

inline CUdeviceptr device_pointer(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

inline CUmemLocation driver_location(const std::optional<Location>& location) noexcept {
  CUmemLocation result{};
  if (location) {
    result.type = static_cast<CUmemLocationType>(location->kind);
    result.id = location->id;
  }
  return result;
}

/// Gives back all the memory that the library holds and the program does not, waiting for its work.
void reclaim_memory();

/// Makes a driver call that allocates, and again after reclaim_memory() if it runs out.
template <class Allocate>
CUresult allocate_or_reclaim(const Allocate& allocate) {
  const CUresult status = allocate();
  if (status != CUDA_ERROR_OUT_OF_MEMORY) [[likely]]
    return status;
  reclaim_memory();
  return allocate();
}

/// Those of the host for -1.
std::pair<std::size_t, std::size_t> free_and_total_bytes(int device);

/// Throws for a failed allocation. Running out of memory is reported with the bytes asked for, the bytes
/// free on `device` (on the host for -1), and a pool's `max_size` if it has one. `give_back` runs before they
/// are counted.
[[noreturn, gnu::cold]] void throw_allocation_error(CUresult status, const char* call, std::size_t size,
                                                    int device, std::size_t max_size = 0,
                                                    const std::function<void()>& give_back = {});

/// Waits for `stream` and then runs `release`, even if the wait reports a fault.
template <class Release>
void release_after(const Stream& stream, const Release& release) {
  const ContextScope scope(stream.context());
  const BacklogPause pause(BacklogPause::All{});
  const CUresult waited = CUSPID_CU_STATUS(cuStreamSynchronize, stream.Handle::checked_native());
  release();
  check(waited, "cuStreamSynchronize");
}

}  // namespace cuspid::detail
