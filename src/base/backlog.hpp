#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "loader/driver.hpp"

namespace cuspid::detail {

/// Counts the driver calls that are under way. One that began before a backlog was opened has not paused it,
/// so the backlog must stay empty until that call has ended. Streams may share a count.
class RunningCalls {
 public:
  using Count = std::atomic<unsigned>;

  static Count& on(CUstream stream, bool is_independent) noexcept {
    const std::uint64_t mixed = reinterpret_cast<std::uintptr_t>(stream) * 0x9E3779B97F4A7C15;
    return slots_[mixed >> (64 - slot_bits)].counts[is_independent ? 1 : 0];
  }
  static Count& on_all_streams() noexcept { return on_all_streams_; }
  /// Whether there is one that would have paused a backlog of this stream.
  static bool any_bears_on(CUstream stream, bool is_independent) noexcept;

 private:
  static constexpr int slot_bits = 7;
  struct alignas(64) Slot {
    std::array<Count, 2> counts;
  };

  static inline constinit std::array<Slot, 1 << slot_bits> slots_{};
  static inline constinit Count on_all_streams_ = 0;
};

/// Work that was accepted for a stream and that the driver has not seen yet: the launches of a batch.
class Backlog {
 public:
  /// `is_independent` is true for a stream known not to be ordered with the legacy default one.
  Backlog(CUstream stream, bool is_independent) noexcept : stream_(stream), is_independent_(is_independent) {}
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;
  virtual ~Backlog() = default;

  /// Gives the driver all the work, and accepts none until as many calls of resume().
  virtual void pause() noexcept = 0;
  virtual void resume() noexcept = 0;
  /// Throws if the driver has refused any of the work.
  virtual void check() = 0;

  [[nodiscard]] bool is_this_threads() const noexcept {
    return thread_.load(std::memory_order_relaxed) == std::this_thread::get_id();
  }

  static void open(std::shared_ptr<Backlog> backlog);
  static void close(Backlog& backlog);
  static bool any_is_open() noexcept { return open_count_ != 0; }

  /// Submits the calling thread's backlogs, which may hold what a wait is for, and checks them.
  static void submit_own() {
    if (any_is_open()) [[unlikely]]
      submit_own_now();
  }

 protected:
  /// False while a call may be under way that has not seen this open. Only for the thread that opened it.
  bool is_known_to_all_calls() noexcept {
    return is_known_ = is_known_ || !RunningCalls::any_bears_on(stream_, is_independent_);
  }

 private:
  friend class BacklogPause;
  static void submit_own_now();

  static inline constinit std::atomic<std::size_t> open_count_ = 0;
  CUstream stream_;
  bool is_independent_;
  bool is_known_ = false;
  std::atomic<std::thread::id> thread_;  // The one that opened it, while it is open.
};

/// Pauses for a scope the backlogs that a driver call on a stream must come after.
class BacklogPause {
 public:
  struct All {};

  /// A kernel that races with a new backlog does no harm: it ends no epoch, and a guard can catch it.
  struct ForKernel {};

  BacklogPause() = default;
  [[gnu::always_inline]] BacklogPause(CUstream stream, bool is_independent)
      : running_(&RunningCalls::on(stream, is_independent)) {
    ++*running_;
    if (Backlog::any_is_open()) [[unlikely]]
      pause_before(stream, is_independent);
  }
  [[gnu::always_inline]] BacklogPause(CUstream stream, bool is_independent, ForKernel /*tag*/) {
    if (Backlog::any_is_open()) [[unlikely]]
      pause_before(stream, is_independent);
  }
  explicit BacklogPause(All /*all*/);
  BacklogPause(const BacklogPause&) = delete;
  BacklogPause& operator=(const BacklogPause&) = delete;
  [[gnu::always_inline]] ~BacklogPause() {
    if (paused_ != nullptr) [[unlikely]]
      resume();
    if (running_ != nullptr) --*running_;
  }

 private:
  friend class Backlog;
  template <class Predicate>
  void pause_where(const Predicate& matches);
  void pause_before(CUstream stream, bool is_independent);
  void resume() noexcept;

  RunningCalls::Count* running_ = nullptr;
  std::vector<std::shared_ptr<Backlog>>* paused_ = nullptr;  // Owned; a pointer keeps the usual case small.
};

}  // namespace cuspid::detail
