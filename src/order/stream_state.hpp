#pragma once

#include <atomic>
#include <optional>

#include "base/capture.hpp"
#include "cuspid/stream.hpp"
#include "order/timeline.hpp"

namespace cuspid::detail {

/// Counts the frees queued to any pool. The driver reclaims their memory when it is asked to wait for the
/// stream, and not when a query finds it idle.
inline constinit std::atomic<std::uint64_t> pool_frees = 0;

struct StreamState {
  std::optional<Context> context;  // Unset for a borrowed stream, and for a default one that is not bound.
  Owner owner;
  Owner lender;  // The state of the owned stream that this one borrows.
  CUstream owned = nullptr;
  bool is_nonblocking = false;  // Known only of an owned stream, and of those that borrow it.
  // Never set for a default stream, and for another library's only at its first use outside a capture.
  std::atomic<Timeline*> timeline = nullptr;
  std::shared_ptr<Timeline> timeline_share;
  std::atomic<std::uint64_t> pool_frees_at_last_sync = 0;

  ~StreamState();
};

inline bool is_legacy(CUstream stream) noexcept { return stream == nullptr || stream == CU_STREAM_LEGACY; }

/// As Stream::checked_native(), for the library itself, which makes no capture behind its own back.
inline CUstream handle_of(const Stream& stream) { return stream.Handle::checked_native(); }

/// Takes over a stream of `context`, which must be current.
Stream adopt_stream(CUstream handle, const Context& context, bool is_nonblocking);
/// Keeps the stream alive if it is one of the library's.
Stream borrow_stream(CUstream handle, Owner owner);
/// The library's own stream with this handle, or else a borrowed one.
Stream stream_with_handle(CUstream handle);
/// One of the default streams of a context.
Stream default_stream_in(const Context& context, CUstream handle);
/// One of the default streams of a device, which for -1 is the current one.
Stream default_stream_on(int device, CUstream handle);
/// A stream of the context that only ever takes frees.
Stream idle_stream(const Context& context);

/// The context that work on a default stream goes to.
CUcontext default_stream_context(const StreamState& state);

/// These belong to the current context, and last as long as the calling thread.
Timeline& default_timeline(CUstream handle);
Timeline& context_timeline();
/// For a record that a wait follows at once.
CUevent event_of_this_thread();

/// Readies the thread for a driver call on a stream. The driver takes the context from the stream itself,
/// so only the default streams cost anything. Throws ClosedError for a closed stream.
class StreamScope {
 public:
  struct KeepBacklog {};

  template <std::same_as<BacklogPause::ForKernel>... Tag>
  [[gnu::always_inline]] explicit StreamScope(const Stream& stream, Tag... tag)
      : stream_(stream),
        handle_(handle_of(stream)),
        pause_(handle_, stream.state().is_nonblocking, tag...),
        context_(stream.is_default() ? default_stream_context(stream.state()) : nullptr) {}
  /// For a caller that queues nothing.
  StreamScope(const Stream& stream, KeepBacklog /*tag*/)
      : stream_(stream),
        handle_(handle_of(stream)),
        context_(stream.is_default() ? default_stream_context(stream.state()) : nullptr) {}

  [[nodiscard]] CUstream handle() const noexcept { return handle_; }

  /// Null for another library's stream that no work has been followed on yet.
  [[nodiscard, gnu::always_inline]] Timeline* known_timeline() const {
    return stream_.is_default() ? &default_timeline(handle_)
                                : stream_.state().timeline.load(std::memory_order_acquire);
  }

  /// Null while the stream is capturing, when its work does not run. The driver is asked about that only if
  /// the library has a capture open or other code has the stream's handle.
  [[nodiscard, gnu::always_inline]] Timeline* timeline() const {
    Timeline* known = known_timeline();
    if (known == nullptr) [[unlikely]]
      return look_up_timeline();
    const bool may_capture = known->is_shared() || (any_capture_is_open() && !is_legacy(handle_));
    return may_capture && is_captured(*known) ? nullptr : known;
  }

 private:
  [[nodiscard]] bool is_captured(const Timeline& timeline) const {
    const unsigned turns = timeline.guard_turns;
    return turns % 2 == 0 && is_held_by_capture(handle_) && timeline.guard_turns == turns;
  }
  [[gnu::cold]] Timeline* look_up_timeline() const;

  const Stream& stream_;
  CUstream handle_;
  BacklogPause pause_;
  ContextScope context_;
};

}  // namespace cuspid::detail
