#include "memory/allocation.hpp"

#include "base/capture.hpp"
#include "cuspid/device.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "loader/backend.hpp"
#include "order/exchange.hpp"
#include "order/retirement.hpp"
#include "order/stream_state.hpp"
#include "os/memory.hpp"

namespace cuspid::detail {
namespace {

ByteRange range_of(const void* data, std::size_t size) {
  return {device_pointer(data), device_pointer(data) + size};
}

/// The free may come from any thread, so a default stream has its context fixed now. A resource of host
/// memory also works without a driver.
Stream stream_for_later(Stream stream) {
  if (!stream.has_own_context() && stream.is_default() && has_driver()) return stream.bound();
  return stream;
}

std::shared_ptr<Timeline> share_if_common(Timeline* timeline) {
  return timeline != nullptr && timeline->kind != Timeline::Kind::per_thread ? timeline->shared_from_this()
                                                                             : nullptr;
}

void free_later(Allocation& dying) { retry_release_later(std::make_shared<Allocation>(std::move(dying))); }

/// The host does not follow streams, so memory that it can reach must be idle before it is used again.
bool is_reused_by_host(const MemoryResource& resource) noexcept {
  try {
    return resource.is_host_accessible();
  } catch (const std::exception&) {
    return false;  // A resource of the user's need not say.
  }
}

bool is_context_busy(CUcontext context) {
  return std::ranges::any_of(Timeline::close_epochs_in(context), [](const Moment& end) {
    const Timeline::Kind kind = end.timeline->kind;
    return (kind == Timeline::Kind::own || kind == Timeline::Kind::legacy) && !end.timeline->poll(end.epoch);
  });
}

/// Frees on the library's thread, wherever it is dropped.
struct BlockingFree {
  std::shared_ptr<Allocation> memory;
  ~BlockingFree() { release_later(std::move(memory)); }
};

/// Sees to the work that the free must follow. True if that has put the free off.
bool follow_uses(Allocation& dying) {
  const FreeMode mode = dying.free_mode;
  const bool must_be_idle =
      mode == FreeMode::in_stream_order ? is_reused_by_host(*dying.resource) : mode != FreeMode::joining;
  if (mode == FreeMode::at_once || (!must_be_idle && dying.usage.is_only_on(dying.timeline.get())))
    return false;
  const Stream stream = dying.deallocation_stream;
  const StreamScope scope(stream);
  Timeline* own = scope.timeline();
  if (own == nullptr) return !dying.usage.belongs_to_graph && (free_later(dying), true);
  if (mode == FreeMode::blocking) note_work({.usage = &dying.usage}, *own);
  std::vector<Moment> running = running_uses(dying.usage, must_be_idle ? nullptr : own);
  if (mode == FreeMode::hand_back || mode == FreeMode::joining) {
    for (const auto& [timeline, epoch] : running)
      std::ignore =
          mode == FreeMode::joining ? own->wait_for(*timeline, epoch) : timeline->wait_on_host(epoch, false);
    return false;
  }
  if (running.empty() && (mode != FreeMode::blocking || !is_context_busy(own->context))) return false;

  const auto heir = std::make_shared<Allocation>(std::move(dying));
  heir->free_mode = FreeMode::at_once;
  if (mode == FreeMode::blocking ||
      (own->kind != Timeline::Kind::own && own->kind != Timeline::Kind::legacy)) {
    running.push_back({own->shared_from_this(), own->stamp()});
    heir->deallocation_stream = idle_stream(stream.context());
  }
  const Owner kept = mode == FreeMode::blocking ? Owner(std::make_shared<BlockingFree>(heir)) : heir;
  for (const Moment& use : running) keep_until(use, kept, heir->size);
  return true;
}

void give_back_to_resource(Allocation& dying) {
  if (in_host_callback) [[unlikely]]
    return free_later(dying);  // CUDA cannot be called here.
  const Stream& stream = dying.deallocation_stream;
  const auto deallocate = [&] { dying.resource->deallocate(dying.data, dying.size, stream); };
  if (dying.resource->unlocks_host_itself() && !any_capture_is_open() &&
      dying.usage.is_only_on(dying.timeline.get()) && !is_reused_by_host(*dying.resource)) {
    return deallocate();
  }
  const native::HostUnlocked unlocked;
  if (!has_driver()) return deallocate();
  if (dying.is_pool_memory && dying.timeline &&
      !dying.timeline->is_alive())  // It outlasts a reset; streams do not.
    dying.deallocation_stream = Device(dying.timeline->device).default_stream();
  // A collector can free at any moment, also during a capture of another library's. A capturing stream takes
  // no free and no wait, and outside a relaxed scope a free on any other stream would end the capture.
  const auto is_held = [&] { return is_held_by_capture(StreamScope(stream).handle()); };
  const bool can_ask_afterwards = dying.is_pool_memory && !stream.is_default() && !any_capture_is_open();
  if (!can_ask_afterwards && !dying.usage.belongs_to_graph && is_held()) return free_later(dying);
  const RelaxedCaptureScope relaxed;
  if (follow_uses(dying)) return;
  try {
    deallocate();
  } catch (const Error&) {
    if (!can_ask_afterwards || !is_held()) throw;
    free_later(dying);
  }
}

}  // namespace

Allocation::Allocation(void* start, std::size_t bytes, std::shared_ptr<MemoryResource> source, Stream stream,
                       Owner keeps)
    : usage(range_of(start, bytes)),
      data(start),
      size(bytes),
      resource(std::move(source)),
      owner(std::move(keeps)),
      deallocation_stream(std::move(stream)) {}

Allocation::Allocation(Allocation&& dying) noexcept
    : usage(std::move(dying.usage)),
      data(dying.data),
      size(dying.size),
      resource(std::move(dying.resource)),
      owner(std::move(dying.owner)),
      resource_face(std::move(dying.resource_face)),
      free_mode(dying.free_mode),
      deallocation_stream(dying.deallocation_stream),  // NOLINT(*-constructor-init): it is in use.
      timeline(std::move(dying.timeline)) {}

Allocation::~Allocation() {
  if ((!resource && !owner) || driver_is_gone()) return;
  try {
    resource ? give_back_to_resource(*this) : keep_while_used(usage, owner);
  } catch (const Error& error) {
    report_failed_release(static_cast<CUresult>(error.code()), "freeing a Buffer");
  } catch (const std::exception& error) {
    native::report(concat("freeing a Buffer failed: ", error.what()));
  }
}

Stream Allocation::current_stream() {
  const std::scoped_lock lock(stream_mutex);
  return deallocation_stream;
}

void Allocation::move_to(const Stream& stream, bool is_old_alive) {
  // These two are dropped after the lock, as that may destroy a stream.
  Stream old_stream = stream_for_later(stream);
  std::shared_ptr<Timeline> old_timeline;
  if (Timeline* known = old_stream.state().timeline) old_timeline = known->shared_from_this();
  {
    const std::scoped_lock lock(stream_mutex);
    if (old_stream == deallocation_stream && !old_stream.is_default()) old_timeline = timeline;
    std::swap(deallocation_stream, old_stream);
    std::swap(timeline, old_timeline);
    if (timeline == old_timeline) return;
  }
  if (!old_timeline || usage.home.exchange(nullptr) == nullptr || !old_timeline->is_alive()) return;
  // The old stream may be destroyed from now on, or have been already.
  if ((is_old_alive || old_stream.owner()) && old_timeline->mark()) return;
  const ContextScope scope(old_timeline->context);
  usage.give_up_on(*old_timeline, context_timeline());
}

bool Allocation::is_private_to_device() {
  if (is_known_private.load(std::memory_order_relaxed)) return true;
  return is_known_private = resource && !is_reused_by_host(*resource);
}

void Allocation::note_unseen_work() {
  const Stream stream = current_stream();
  if (!has_driver() || (!resource && current_context_handle() == nullptr)) return;
  const StreamScope scope(stream);
  Timeline* own = scope.timeline();
  if (own == nullptr) return;
  note_work({.usage = &usage}, *own);
  if (!usage.belongs_to_graph) return;
  const ContextScope context(own->context);  // The graphs that use it do not know of it.
  note_work({.usage = &usage}, context_timeline());
}

void Allocation::note_allocation(Timeline* on) {
  if (on == nullptr) return;
  timeline = share_if_common(on);
  if (on->kind == Timeline::Kind::borrowed) usage.home = on;
  note_work({.usage = &usage, .ordering = Ordering::automatic}, *on);
}

Buffer adopt(void* data, std::size_t size, std::shared_ptr<MemoryResource> resource, Stream stream,
             Timeline* timeline) {
  auto memory = std::make_shared<Allocation>(data, size, std::move(resource), std::move(stream));
  memory->note_allocation(timeline);
  return {std::move(memory), data, size};
}

Buffer adopt(void* data, std::size_t size, std::shared_ptr<MemoryResource> resource, Stream stream,
             FreeMode mode) {
  auto memory = std::make_shared<Allocation>(data, size, std::move(resource), std::move(stream));
  memory->free_mode = mode;
  const Stream& home = memory->deallocation_stream = stream_for_later(memory->deallocation_stream);
  if (mode == FreeMode::in_stream_order && has_driver() && !in_host_callback)
    memory->note_allocation(StreamScope(home, StreamScope::KeepBacklog{}).timeline());
  return {std::move(memory), data, size};
}

std::pair<std::size_t, std::size_t> free_and_total_bytes(int device) {
  if (device < 0) return os::free_and_total_memory();
  const MemoryInfo info = Device(device).memory_info();
  return {info.free, info.total};
}

void throw_allocation_error(CUresult status, const char* call, std::size_t size, int device,
                            std::size_t max_size, const std::function<void()>& give_back) {
  if (status != CUDA_ERROR_OUT_OF_MEMORY) native::throw_driver_error(status, call);
  const std::string reason = backend_error_detail(status);
  if (give_back) give_back();
  const auto [free, total] = free_and_total_bytes(device);
  throw_status(status,
               concat(call, " could not allocate ", size, " bytes; ",
                      device >= 0 ? concat("device ", device) : "the host", " has ", free, " of ", total,
                      " bytes free", max_size > 0 ? concat(", and the pool's max_size is ", max_size) : "",
                      reason.empty() ? "" : "; " + reason));
}

}  // namespace cuspid::detail
