#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/backlog.hpp"
#include "base/context_state.hpp"

namespace cuspid::detail {

/// Names the work that a stream was given between two of its events or syncs. No two streams share one, and
/// those of one stream rise. 0 is before all work.
using Epoch = std::uint64_t;

class Timeline;

/// The end of one epoch of a stream's work.
struct Moment {
  std::shared_ptr<Timeline> timeline;
  Epoch epoch = 0;
};

/// What is known of the progress of one stream of the driver, however many Streams name it.
///
/// Work is stamped after its driver call, and an epoch is closed before the event or sync that ends it, so
/// that event covers every stamp up to the epoch. Events are recorded only once somebody has to wait.
class Timeline : public std::enable_shared_from_this<Timeline> {
 public:
  enum class Kind : std::uint8_t {
    own,
    legacy,
    per_thread,  ///< No other thread can record on it.
    borrowed,    ///< It may be destroyed without notice.
    context,     ///< All streams of a context at once, which stands for those that cannot be named.
  };

  /// `context` must be current. `is_independent` is true for a stream known to be non-blocking.
  static std::shared_ptr<Timeline> make(Kind kind, CUstream stream, const Context& context,
                                        bool is_independent = false);
  /// Those that exist in a context.
  static std::vector<std::shared_ptr<Timeline>> all_in(CUcontext context);
  /// What a sync of the context that is made next will cover. Backlogs must be paused.
  static std::vector<Moment> close_epochs_in(CUcontext context);

  Timeline(Kind kind, CUstream stream, const Context& context, bool is_independent);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline();

  const Kind kind;
  const bool is_independent;
  const int device;
  CUstream_st* const stream;
  CUctx_st* const context;
  const unsigned long long context_id;  ///< Unlike the handle, it is never used again after a reset.

  /// Odd while a batch holds the stream in a capture of its own, which is none to the stream's users.
  std::atomic<unsigned> guard_turns = 0;

  /// What batches on the stream keep from one to the next. Null before the first.
  [[nodiscard]] Backlog* backlog() const noexcept { return known_backlog_.load(std::memory_order_acquire); }
  /// Returns the one that it has already, if any.
  std::shared_ptr<Backlog> attach(std::shared_ptr<Backlog> backlog);

  /// Whether other code has the stream's handle, and so may capture it.
  [[nodiscard]] bool is_shared() const noexcept { return is_shared_.load(std::memory_order_relaxed); }
  void share() noexcept { is_shared_.store(true, std::memory_order_relaxed); }
  /// False once the context was destroyed or reset, which took its work and events with it.
  [[nodiscard]] bool is_alive() const;

  /// The epoch that work queued now belongs to.
  [[nodiscard]] Epoch now() const noexcept { return open_.load(); }
  /// As now(), and notes that the epoch has work.
  Epoch stamp() noexcept;
  /// Returns the epoch that an event or sync made next will cover. Backlogs must be paused.
  Epoch close_epoch() noexcept;

  /// Whether any stamped work may still be running.
  [[nodiscard]] bool has_unfinished_work() const noexcept { return !has_finished(stamped_); }
  [[nodiscard]] bool has_finished(Epoch epoch) const noexcept { return epoch <= finished_.load(); }
  void note_finished(Epoch epoch);
  /// Whether work queued here from now on is known to come after that epoch of `other`.
  /// With `by`, the wait must be part of that epoch or an earlier one.
  [[nodiscard]] bool follows(const Timeline& other, Epoch epoch, Epoch by = UINT64_MAX) const;
  void note_follows(Timeline& other, Epoch epoch);

  /// Records an event after all stamped work, unless there is one. False if a capture forbids it.
  bool mark();
  /// Makes sure of an event after `epoch`. False if a capture forbids it.
  bool mark(Epoch epoch) { return has_mark(epoch) || mark(); }
  [[nodiscard]] bool has_mark(Epoch epoch) const { return find_mark(epoch) || has_finished(epoch); }
  /// Keeps mark() out, as a capture begins.
  [[nodiscard]] std::unique_lock<std::mutex> hold_marks() { return std::unique_lock(marking_); }

  /// These make this stream, or the caller, wait. They return false if a capture forbids it.
  [[nodiscard]] bool wait_for(Timeline& other, Epoch epoch);
  [[nodiscard]] bool wait_on_host(Epoch epoch, bool is_interruptible = true);
  /// Asks the driver whether the epoch has finished. A fault finishes everything.
  bool poll(Epoch epoch);

  /// Keeps `owner` until the epoch has finished. Use keep_until(), which also sees to its release.
  void keep(Epoch epoch, Owner owner);
  /// Moves what may go now to `released`, and says whether anything stays.
  bool take_released(std::vector<Owner>& released);
  /// The first and the last unfinished epoch that something is kept for; 0 if there is none.
  [[nodiscard]] std::pair<Epoch, Epoch> kept_epochs() const;

  /// Comes before an owned stream is destroyed. Returns the last epoch with work.
  Epoch close_stream() noexcept;
  [[nodiscard]] bool is_closed() const noexcept { return is_closed_; }

  /// An event of the context, which must be current.
  CUevent borrow_event();
  void return_event(CUevent event);

  /// Readies the thread for a driver call on the stream.
  class Scope {
   public:
    explicit Scope(const Timeline& timeline)
        : pause_(timeline.stream, timeline.is_independent), context_(timeline.context) {}

   private:
    BacklogPause pause_;
    ContextScope context_;
  };

 private:
  struct Mark {
    Epoch epoch;
    CUevent event;
  };
  struct Followed {
    std::weak_ptr<Timeline> timeline;
    const Timeline* identity;
    Epoch epoch;
    Epoch since;  // This timeline's own.
  };

  [[nodiscard]] std::optional<Mark> find_mark(Epoch epoch) const;
  [[nodiscard]] bool is_marked() const;
  [[nodiscard]] bool is_reachable() const;
  bool mark_context();
  template <class Record>
  void add_mark(const Record& record);

  std::atomic<Epoch> open_;
  std::atomic<bool> is_shared_;
  std::atomic<bool> is_closed_ = false;
  std::atomic<Epoch> stamped_ = 0;  // The last epoch with work. Only such a one is ever closed.
  std::atomic<Epoch> finished_ = 0;
  const std::thread::id thread_ = std::this_thread::get_id();
  const std::optional<std::weak_ptr<const void>> green_context_;

  std::mutex marking_;        // Held across the driver's record; take it without the host runtime's lock.
  mutable std::mutex mutex_;  // Guards the rest, and is never held across a driver call.
  std::deque<Mark> marks_;
  std::vector<CUevent> spare_events_;
  std::vector<Followed> followed_;
  std::multimap<Epoch, Owner> kept_;
  std::shared_ptr<Backlog> backlog_;
  std::atomic<Backlog*> known_backlog_ = nullptr;
};

/// Whether anything is known to be capturing in the context, which must be current.
bool any_capture_is_known(CUcontext context);

/// For a wait that returned false.
[[noreturn]] void refuse_wait_during_capture();

}  // namespace cuspid::detail
