#pragma once

#include <cuspid_abi.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "execution/fiber_stack.hpp"
#include "execution/grid_run.hpp"
#include "execution/signals.hpp"
#include "execution/warp.hpp"

namespace cuspid::cpu {

/// Runs blocks of one grid on the calling host thread, one at a time. A GPU thread runs until it ends or has
/// to wait, and only then becomes a fiber of its own.
class BlockRunner {
 public:
  explicit BlockRunner(GridRun& grid);
  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;

  /// A fault is reported to the grid.
  void run(const abi::Index& block);

  // For the running thread.
  CUSPID_SUSPENDS unsigned barrier(bool vote);
  CUSPID_SUSPENDS std::uint64_t warp_operation(abi::WarpOperation operation, unsigned mask,
                                               std::uint64_t value, unsigned operand);
  CUSPID_SUSPENDS void grid_barrier();
  CUSPID_SUSPENDS void yield();
  /// Blames the running thread; abandon() must follow.
  void report(CUresult status, std::string_view what) const;
  /// Ends the block at once, without destructors.
  CUSPID_SUSPENDS void abandon();

  [[nodiscard]] GridRun& grid() const { return grid_; }

 private:
  static constexpr unsigned max_threads = 1024;

  /// What a host thread keeps from one grid to the next.
  struct Workplace {
    FiberStack stack;
    FaultCatcher catcher;
    GuardedRegion dynamic_shared{max_dynamic_shared_size};
    std::array<Warp, max_threads / warp_size> warps;
  };

  struct Thread {
    abi::Index index;
    FiberStack::Suspended fiber;
  };

  /// Threads by their rank in the block, first in, first out.
  class Queue {
   public:
    void push(unsigned thread) { ranks_[end_++ % max_threads] = static_cast<std::uint16_t>(thread); }
    unsigned pop() { return ranks_[begin_++ % max_threads]; }
    [[nodiscard]] unsigned size() const { return end_ - begin_; }
    [[nodiscard]] bool empty() const { return begin_ == end_; }

   private:
    unsigned begin_ = 0, end_ = 0;
    std::array<std::uint16_t, max_threads> ranks_;
  };

  static Workplace& own_workplace();
  CUSPID_SUSPENDS static void run_threads(void* self);
  template <void (BlockRunner::*note)()>
  CUSPID_SUSPENDS void suspend();

  void make_current(unsigned thread);
  bool exit_and_start_next();
  void wait_at_barrier();
  void wait_in_warp();
  void wait_at_grid_barrier();
  void wait_for_turn();
  void end_round();
  void release_barrier_if_complete();
  void release(unsigned warp, unsigned lanes);
  void release_converging();
  void* choose_next();
  bool unblock();

  [[nodiscard]] Place place() const { return {block_, threads_[current_].index}; }
  void report_deadlock();
  void report_signal(const CaughtSignal& signal) const;

  GridRun& grid_;
  Workplace& workplace_;
  FiberStack& stack_;
  const CanaryWatch canaries_;
  abi::Binding binding_{};
  void (*call_)(void*, const char*);
  void* kernel_;
  const char* arguments_;
  std::vector<Thread> threads_;
  unsigned thread_count_;

  abi::Index block_{};
  unsigned current_ = 0;
  unsigned started_ = 0;
  unsigned live_ = 0;
  unsigned yields_ = 0;
  unsigned suspensions_ = 0;
  unsigned votes_ = 0;
  unsigned barrier_result_ = 0;
  bool blamed_ = false;
  Warp::Request request_{};
  Queue ready_, at_barrier_, at_grid_barrier_;
};

}  // namespace cuspid::cpu
