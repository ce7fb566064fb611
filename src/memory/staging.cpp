// The driver copies ordinary host memory through a pinned buffer on one thread, whose memcpy is several times
// slower than the bus. Large copies are split here between threads that each have pinned chunks of their own.
// Downloads of a middling size gain from one such thread, whose memcpy overlaps the bus sooner than the
// driver's.

#include "memory/staging.hpp"

#include <atomic>
#include <cstring>
#include <future>
#include <thread>

#include "base/capture.hpp"
#include "base/per_device.hpp"
#include "base/wait.hpp"
#include "cuspid/legacy_pinned_memory_resource.hpp"
#include "memory/allocation.hpp"
#include "order/retirement.hpp"

namespace cuspid::detail {
namespace {

constexpr std::size_t chunk_size = 1 << 20;
constexpr std::size_t max_lanes = 12;
constexpr std::size_t min_lane_size = 4 << 20;  // Less does not pay for a thread.
constexpr std::size_t min_staged_download = 256 << 10, max_lone_download = 2 << 20, lone_download_pieces = 4;

/// A copy whose chunks go to whichever thread asks next, so that a slow one does not hold up the end.
struct Transfer {
  std::byte* to;
  const std::byte* from;
  std::size_t size;
  const Queue& queue;
  std::size_t piece;  // At most a chunk.
  std::atomic<std::size_t> claimed = 0;

  /// The offset of a chunk that nobody else will copy. It is `size` or more if none is left.
  std::size_t claim() { return claimed.fetch_add(piece, std::memory_order_relaxed); }
  [[nodiscard]] std::size_t length_at(std::size_t at) const { return std::min(piece, size - at); }
};

/// One thread's two chunks: the bus works on one while the thread works on the other.
class StagingLane {
 public:
  explicit StagingLane(const Context& context)
      : stream_(context),
        memory_(std::make_shared<LegacyPinnedMemoryResource>()->allocate(2 * chunk_size, stream_)),
        copied_{Event(context), Event(context)} {}

  void upload(Transfer& transfer) const {
    for (std::size_t slot = 0, at = transfer.claim(); at < transfer.size; slot ^= 1, at = transfer.claim()) {
      wait_for(slot);
      std::memcpy(chunk(slot), transfer.from + at, transfer.length_at(at));
      queue(transfer, transfer.to + at, chunk(slot), transfer.length_at(at), slot);
    }
    CUSPID_CU(cuStreamSynchronize, handle_of(stream_));
  }

  void download(Transfer& transfer) const {
    const auto fetch = [&](std::size_t slot) {
      const std::size_t at = transfer.claim();
      if (at < transfer.size) queue(transfer, chunk(slot), transfer.from + at, transfer.length_at(at), slot);
      return at;
    };
    for (std::size_t slot = 0, at = fetch(0); at < transfer.size; slot ^= 1) {
      const std::size_t next = fetch(slot ^ 1);
      wait_for(slot);
      std::memcpy(transfer.to + at, chunk(slot), transfer.length_at(at));
      at = next;
    }
  }

 private:
  [[nodiscard]] std::byte* chunk(std::size_t slot) const {
    return static_cast<std::byte*>(memory_.address()) + slot * chunk_size;
  }
  void wait_for(std::size_t slot) const { CUSPID_CU(cuEventSynchronize, copied_[slot].native()); }
  void queue(const Transfer& transfer, void* to, const void* from, std::size_t length,
             std::size_t slot) const {
    const Queue own = transfer.queue.beside(stream_);
    CUSPID_ENQUEUE(own, cuMemcpyAsync, device_pointer(to), device_pointer(from), length, own.stream());
    stream_.record(copied_[slot]);
  }

  Stream stream_;
  Buffer memory_;
  std::array<Event, 2> copied_;
};

struct StagingArea {
  std::mutex mutex;
  unsigned long long context_id = 0;
  std::vector<std::vector<StagingLane>>
      lanes;  // A reset destroys what they hold, so the old are never released.
};

/// False, with nothing done, if a single lane would have to wait for another copy.
bool staged_copy(Transfer& transfer, const Timeline& timeline, bool is_upload, std::size_t lane_count) {
  static auto& areas = *new PerDevice<std::unique_ptr<StagingArea>>;
  StagingArea& area = *areas.get(timeline.device, [] { return std::make_unique<StagingArea>(); });
  const native::HostUnlocked unlocked;
  std::unique_lock lock(area.mutex, std::try_to_lock);
  if (!lock && lane_count == 1) return false;
  if (!lock) lock.lock();
  const Context& context = primary_context(timeline.device);
  if (std::exchange(area.context_id, timeline.context_id) != timeline.context_id || area.lanes.empty())
    area.lanes.emplace_back();
  std::vector<StagingLane>& lanes = area.lanes.back();
  while (lanes.size() < lane_count) lanes.emplace_back(context);
  const auto run_lane = [&](std::size_t lane) {
    const ContextScope scope(context);
    const RelaxedCaptureScope relaxed;
    is_upload ? lanes[lane].upload(transfer) : lanes[lane].download(transfer);
  };
  std::vector<std::future<void>> helpers;  // Their destructors wait, should one of the lanes throw.
  for (std::size_t lane = 1; lane < lane_count; ++lane)
    helpers.push_back(std::async(std::launch::async, run_lane, lane));
  run_lane(0);
  for (auto& helper : helpers) helper.get();
  return true;
}

bool is_partly_pinned(const void* data, std::size_t size) {
  return locate(data).space == MemorySpace::pinned &&
         !is_reachable_from_device(device_pointer(data), device_pointer(data) + size);
}

}  // namespace

IdleQueue::IdleQueue(const Stream& stream, const Queue& queue, Timeline& timeline)
    : queue_(queue), timeline_(timeline) {
  const Epoch covered = timeline.close_epoch();
  Backlog::submit_own();
  if (!spin_on_stream(queue.stream())) stream.sync();
  timeline.note_finished(covered);
  release_finished();
}

void IdleQueue::copy(void* destination, const void* source, std::size_t size) const {
  if (size == 0) return;
  static const std::size_t usable_lanes =
      std::min<std::size_t>(std::thread::hardware_concurrency(), max_lanes);
  const bool is_middling = size >= min_staged_download && size <= max_lone_download;
  if (const std::size_t lanes = std::min(size / min_lane_size, usable_lanes); lanes > 1 || is_middling) {
    const ArrayFacts to = locate(destination);
    const ArrayFacts from = locate(source);
    const bool is_upload = to.space == MemorySpace::device && from.space == MemorySpace::host;
    const bool is_download = to.space == MemorySpace::host && from.space == MemorySpace::device;
    // The lanes belong to the primary context, which may not see another context's memory.
    const int device = is_upload ? to.device_id : from.device_id;
    if (((is_upload && !is_middling) || is_download) && device == timeline_.device &&
        timeline_.context == primary_context(device).native()) {
      Transfer transfer{static_cast<std::byte*>(destination), static_cast<const std::byte*>(source), size,
                        queue_, is_middling ? (size / lone_download_pieces | 4095) + 1 : chunk_size};
      if (staged_copy(transfer, timeline_, is_upload, is_middling ? 1 : lanes)) return;
    }
  }
  CUresult status = CUDA_SUCCESS;
  finish([&](const Queue& queue) {
    status = CUSPID_ENQUEUE_STATUS(queue, cuMemcpyAsync, device_pointer(destination), device_pointer(source),
                                   size, queue.stream());
  });
  if (status == CUDA_SUCCESS) [[likely]]
    return;
  // The driver refuses host memory that begins pinned and does not end so.
  const bool is_upload = is_partly_pinned(source, size);
  if (!is_upload && !is_partly_pinned(destination, size)) native::throw_driver_error(status, "cuMemcpyAsync");
  const auto plain = std::make_unique_for_overwrite<std::byte[]>(size);
  if (is_upload) std::memcpy(plain.get(), source, size);
  is_upload ? copy(destination, plain.get(), size) : copy(plain.get(), source, size);
  if (!is_upload) std::memcpy(destination, plain.get(), size);
}

}  // namespace cuspid::detail
