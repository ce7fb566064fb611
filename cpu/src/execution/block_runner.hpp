#pragma once

#include <cuspid_abi.h>

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "checks/call_outs.hpp"
#include "execution/fiber_stack.hpp"
#include "execution/grid_run.hpp"
#include "execution/signals.hpp"
#include "execution/warp.hpp"

namespace cuspid::cpu {

/// Runs blocks of one grid on the calling host thread, one at a time. A GPU thread runs until it ends or has
/// to wait, and only then becomes a fiber of its own.
class BlockRunner final : public CheckedBlock {
 public:
  explicit BlockRunner(GridRun& grid);
  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;

  /// A fault is reported to the grid.
  void run(std::uint64_t rank, const abi::Index& block);

  // For the running thread.
  CUSPID_SUSPENDS void barrier(bool vote) override;
  CUSPID_SUSPENDS std::uint64_t warp_operation(abi::WarpOperation operation, unsigned mask,
                                               std::uint64_t value, unsigned operand);
  CUSPID_SUSPENDS void grid_barrier() override;
  CUSPID_SUSPENDS void yield();
  CUSPID_SUSPENDS void step_aside() override;
  /// Blames the running thread; abandon() must follow.
  void report(CUresult status, std::string_view what);
  CUSPID_SUSPENDS void abandon() override;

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
    unsigned rank;
    Thread* next;  ///< In the queue that it waits in.
    FiberStack::Suspended fiber;
  };

  /// First in, first out.
  class Queue {
   public:
    void push(Thread* thread) {
      thread->next = nullptr;
      (size_++ == 0 ? first_ : last_->next) = thread;
      last_ = thread;
    }
    Thread* pop() { return --size_, std::exchange(first_, first_->next); }
    [[nodiscard]] const Thread& front() const { return *first_; }
    [[nodiscard]] unsigned size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }

   private:
    Thread* first_ = nullptr;
    Thread* last_ = nullptr;
    unsigned size_ = 0;
  };

  static Workplace& own_workplace();
  CUSPID_SUSPENDS static void run_threads(void* self);
  template <void (BlockRunner::*note)()>
  CUSPID_SUSPENDS void suspend();

  void make_current(Thread* thread);
  bool start_next();
  void check_canaries();
  void begin_waiting();
  void exit_thread();
  void wait_at_barrier();
  void wait_in_warp();
  void wait_at_grid_barrier();
  void wait_for_turn();
  void wait_in_line();
  void release_barrier_if_complete();
  void release(unsigned warp, unsigned lanes);
  void note_warp_operations(unsigned warp, unsigned lanes);
  void release_converging();
  const Registers* choose_next();
  bool unblock();

  [[nodiscard]] Place place() const { return {block_, current_->index}; }
  [[nodiscard]] Warp& warp() const { return workplace_.warps[current_->rank / warp_size]; }
  [[nodiscard]] unsigned lane() const { return current_->rank % warp_size; }
  void report_deadlock();
  void report_signal(const CaughtSignal& signal);

  GridRun& grid_;
  Workplace& workplace_;
  FiberStack& stack_;
  const CanaryWatch canaries_;
  const abi::Binding binding_;
  void (*call_)(void*, const char*);
  void* kernel_;
  const char* arguments_;
  std::vector<Thread> threads_;

  abi::Index block_{};
  Thread* current_ = nullptr;
  Thread* unstarted_ = nullptr;
  unsigned live_ = 0;  // It and the warps are only kept up from when a thread first waits.
  unsigned yields_ = 0;
  unsigned votes_ = 0;
  bool halted_ = false;
  bool blamed_ = false;
  Warp::Request request_{};
  Queue ready_, at_barrier_, at_grid_barrier_;
};

}  // namespace cuspid::cpu
