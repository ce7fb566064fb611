#include "order/stream_state.hpp"

#include <array>
#include <forward_list>
#include <unordered_map>

#include "base/per_device.hpp"
#include "order/retirement.hpp"

namespace cuspid::detail {
namespace {

/// Finds what is still alive by a key. It drops dead rows whenever it has doubled.
template <class Key, class Value>
class WeakIndex {
 public:
  std::shared_ptr<Value> find(Key key) {
    const std::scoped_lock lock(mutex_);
    const auto found = rows_.find(key);
    return found != rows_.end() ? found->second.lock() : nullptr;
  }

  /// Returns the value that another thread added first, if one did.
  std::shared_ptr<Value> add(Key key, const std::shared_ptr<Value>& value) {
    const std::scoped_lock lock(mutex_);
    if (rows_.size() >= limit_) {
      std::erase_if(rows_, [](const auto& row) { return row.second.expired(); });
      limit_ = 2 * rows_.size() + 16;
    }
    if (auto earlier = rows_[key].lock()) return earlier;
    rows_[key] = value;
    return value;
  }

  void remove(Key key) {
    const std::scoped_lock lock(mutex_);
    rows_.erase(key);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<Key, std::weak_ptr<Value>> rows_;
  std::size_t limit_ = 16;
};

struct StreamIndexes {
  WeakIndex<CUstream, StreamState> owned;
  WeakIndex<unsigned long long, Timeline> borrowed;  // By the stream's id, as handles are used again.
  WeakIndex<unsigned long long, Timeline> legacy;    // These two by the context's.
  WeakIndex<unsigned long long, Timeline> whole_context;
};

StreamIndexes& stream_indexes() {
  static auto& indexes = *new StreamIndexes;
  return indexes;
}

struct ContextTimelines {
  unsigned long long context_id;
  std::shared_ptr<Timeline> legacy;
  std::shared_ptr<Timeline> per_thread;
  std::shared_ptr<Timeline> whole;
  std::shared_ptr<CUevent_st> link_event = nullptr;
};

// A plain pointer, since objects with static storage may be freed after the thread's variables have ended.
constinit thread_local std::forward_list<ContextTimelines>* thread_timelines = nullptr;

[[gnu::cold]] ContextTimelines& add_context_timelines(unsigned long long id) {
  thread_local const struct Reaper {
    ~Reaper() { delete std::exchange(thread_timelines, nullptr); }
  } reaper;
  if (thread_timelines == nullptr) thread_timelines = new std::forward_list<ContextTimelines>;
  thread_timelines->remove_if([](const ContextTimelines& old) { return !old.legacy->is_alive(); });
  const Context context = find_context(current_context_handle());
  const auto shared = [&](auto& index, Timeline::Kind kind) {
    const auto known = index.find(id);
    return known ? known : index.add(id, Timeline::make(kind, CU_STREAM_LEGACY, context));
  };
  return thread_timelines->emplace_front(
      ContextTimelines{id, shared(stream_indexes().legacy, Timeline::Kind::legacy),
                       Timeline::make(Timeline::Kind::per_thread, CU_STREAM_PER_THREAD, context),
                       shared(stream_indexes().whole_context, Timeline::Kind::context)});
}

ContextTimelines& current_context_timelines() {
  unsigned long long id = 0;
  CUSPID_CU(cuCtxGetId, nullptr, &id);
  if (auto* known = thread_timelines) {
    for (ContextTimelines& timelines : *known) {
      if (timelines.context_id == id) [[likely]]
        return timelines;
    }
  }
  return add_context_timelines(id);
}

void destroy_stream(const std::shared_ptr<Timeline>& timeline, const Context& context) {
  if (driver_is_gone()) return;
  const Epoch last = timeline->close_stream();
  if (!timeline->is_alive()) return;
  CUSPID_CU_RELEASE(cuStreamDestroy, timeline->stream);
  if (context.state().owned != nullptr && !timeline->poll(last))
    keep_until({timeline, last}, context.share());
}

std::shared_ptr<StreamState> owned_state(CUstream handle) {
  auto state = stream_indexes().owned.find(handle);
  return state && state->timeline_share->is_alive() ? state : nullptr;
}

void set_timeline(StreamState& state, std::shared_ptr<Timeline> timeline) {
  state.timeline_share = std::move(timeline);
  state.timeline.store(state.timeline_share.get(), std::memory_order_release);
}

}  // namespace

StreamState::~StreamState() {
  if (owned == nullptr || driver_is_gone()) return;
  stream_indexes().owned.remove(owned);
  Owner last(owned, [line = timeline_share, home = *context](CUstream) { destroy_stream(line, home); });
  if (in_host_callback) release_later(std::move(last));
}

Stream adopt_stream(CUstream handle, const Context& context, bool is_nonblocking) {
  auto state = std::make_shared<StreamState>(context);
  try {
    set_timeline(*state, Timeline::make(Timeline::Kind::own, handle, context, is_nonblocking));
  } catch (const Error&) {
    CUSPID_CU_RELEASE(cuStreamDestroy, handle);
    throw;
  }
  state->owned = handle;
  state->is_nonblocking = is_nonblocking;
  stream_indexes().owned.remove(handle);  // A reset destroys streams whose state lives on.
  stream_indexes().owned.add(handle, state);
  return {std::move(state), handle};
}

Stream borrow_stream(CUstream handle, Owner owner) {
  auto state = std::make_shared<StreamState>(std::nullopt, std::move(owner));
  if (auto lender = owned_state(handle)) {
    set_timeline(*state, lender->timeline_share);
    state->is_nonblocking = lender->is_nonblocking;
    state->lender = std::move(lender);
  }
  return {std::move(state), handle};
}

Stream stream_with_handle(CUstream handle) {
  auto state = owned_state(handle);
  return {state ? std::move(state) : std::make_shared<StreamState>(), handle};
}

Stream default_stream_in(const Context& context, CUstream handle) {
  if (context.share().use_count() != 0) return {std::make_shared<StreamState>(context), handle};
  static auto& of_primary = *new PerDevice<std::shared_ptr<StreamState>>;
  return {of_primary.get(context.state().device, [&] { return immortal(*new StreamState{context}); }),
          handle};
}

Stream default_stream_on(int device, CUstream handle) {
  const Stream& unbound =
      handle == CU_STREAM_PER_THREAD ? Stream::per_thread_default() : Stream::legacy_default();
  if (device < 0 || device_count() == 1) return unbound;
  CUdevice current = -1;
  const bool is_current = CUSPID_CU_STATUS(cuCtxGetDevice, &current) == CUDA_SUCCESS && current == device;
  return is_current ? unbound : default_stream_in(primary_context(device), handle_of(unbound));
}

Stream idle_stream(const Context& context) {
  if (context.share().use_count() != 0) return Stream(context);
  static auto& of_primary = *new PerDevice<std::optional<Stream>>;
  static std::mutex mutex;
  auto& kept = of_primary.get(context.state().device, [] { return std::nullopt; });
  const native::HostUnlocked unlocked;
  const std::scoped_lock lock(mutex);
  if (!kept || !kept->state().timeline_share->is_alive()) kept.emplace(context);
  return *kept;
}

CUcontext default_stream_context(const StreamState& state) {
  if (state.context) return state.context->native();
  CUcontext current = current_context_handle();
  return current != nullptr ? current : primary_context(0).native();
}

Timeline& default_timeline(CUstream handle) {
  ContextTimelines& timelines = current_context_timelines();
  return handle == CU_STREAM_PER_THREAD ? *timelines.per_thread : *timelines.legacy;
}

Timeline& context_timeline() { return *current_context_timelines().whole; }

CUevent event_of_this_thread() {
  ContextTimelines& own = current_context_timelines();
  if (!own.link_event) [[unlikely]]
    own.link_event = {own.whole->borrow_event(),
                      [whole = own.whole](CUevent used) { whole->return_event(used); }};
  return own.link_event.get();
}

Timeline* StreamScope::look_up_timeline() const {
  const native::HostUnlocked unlocked;
  if (is_held_by_capture(handle_)) return nullptr;  // Asking for its id would end the capture.
  unsigned long long id = 0;
  CUSPID_CU(cuStreamGetId, handle_, &id);
  auto timeline = stream_indexes().borrowed.find(id);
  if (!timeline) {
    const Context context = stream_.context();
    const ContextScope scope(context);
    timeline = stream_indexes().borrowed.add(id, Timeline::make(Timeline::Kind::borrowed, handle_, context));
  }
  // A library's current stream is wrapped anew for every call, and making its timeline is slow.
  static auto& recent = *new std::array<std::shared_ptr<Timeline>, 8>;
  std::shared_ptr<Timeline> forgotten;
  static std::mutex setting;
  const std::scoped_lock lock(setting);
  if (auto& slot = recent[id % recent.size()]; slot != timeline) forgotten = std::exchange(slot, timeline);
  if (stream_.state().timeline_share == nullptr) set_timeline(stream_.state(), std::move(timeline));
  return stream_.state().timeline_share.get();
}

}  // namespace cuspid::detail
