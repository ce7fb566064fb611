#include "execution/block_runner.hpp"

#include <cstring>
#include <utility>

#include "execution/device_calls.hpp"
#include "execution/text.hpp"

namespace cuspid::cpu {
namespace {

/// How many atomics, or branches of code that uses `volatile`, a thread may run before the others get a turn.
constexpr int patience = 4096;

}  // namespace

BlockRunner::Workplace& BlockRunner::own_workplace() {
  thread_local std::unique_ptr<Workplace> workplace;
  if (!workplace) workplace = std::make_unique<Workplace>();
  return *workplace;
}

BlockRunner::BlockRunner(GridRun& grid)
    : grid_(grid),
      workplace_(own_workplace()),
      stack_(workplace_.stack),
      canaries_(grid.canaries()),
      call_(static_cast<const abi::KernelRecord*>(grid.module().at(grid.kernel().record))->call),
      kernel_(grid.module().at(grid.kernel().function)),
      arguments_(reinterpret_cast<const char*>(grid.launch().arguments.data())),
      thread_count_(grid.launch().block.x * grid.launch().block.y * grid.launch().block.z) {
  const GridLaunch& launch = grid.launch();
  threads_.reserve(thread_count_);
  for (unsigned z = 0; z < launch.block.z; ++z) {
    for (unsigned y = 0; y < launch.block.y; ++y) {
      for (unsigned x = 0; x < launch.block.x; ++x) threads_.push_back({{x, y, z}, {}});
    }
  }
  reinterpret_cast<abi::Bind>(grid.module().bind())(&binding_);
  *binding_.state = {&device_calls, reinterpret_cast<abi::Block*>(this), patience, launch.cooperative};
  // It ends at the guard page, as nearly as the alignment of a float4 allows.
  *binding_.dynamic_shared = workplace_.dynamic_shared.end() - (launch.dynamic_shared_size + 15) / 16 * 16;
  std::memcpy(binding_.block_size, &launch.block, sizeof(abi::Index));
  std::memcpy(binding_.grid_size, &launch.grid, sizeof(abi::Index));
}

void BlockRunner::run(const abi::Index& block) {
  block_ = block;
  std::memcpy(binding_.block_index, &block, sizeof block);
  live_ = thread_count_;
  for (unsigned first = 0; first < live_; first += warp_size) {
    workplace_.warps[first / warp_size].begin(live_ - first >= warp_size ? ~0U : (1U << (live_ - first)) - 1);
  }
  started_ = 1;
  suspensions_ = 0;
  make_current(0);
  const std::optional<CaughtSignal> signal = FaultCatcher::run(stack_, run_threads, this);
  if (signal) {
    report_signal(*signal);
  } else if (live_ != 0) {
    stack_.forget_frames();
  }
  if (blamed_) {
    grid_.suspect(place());
  } else if (!signal && canaries_.find_damage() != nullptr) {
    grid_.suspect({block_, std::nullopt});
  }
}

void BlockRunner::run_threads(void* self) {
  auto* runner = static_cast<BlockRunner*>(self);
  do {
    runner->call_(runner->kernel_, runner->arguments_);
  } while (runner->exit_and_start_next());
  runner->stack_.suspend(
      runner, [](void* context, void*) { return static_cast<BlockRunner*>(context)->choose_next(); });
}

/// Saves the running thread, lets `note` record what it waits for, and continues with another.
template <void (BlockRunner::*note)()>
void BlockRunner::suspend() {
  stack_.suspend(this, [](void* context, void* place) {
    auto& runner = *static_cast<BlockRunner*>(context);
    runner.blamed_ = !runner.canaries_.first_are_intact();
    try {
      runner.stack_.save(runner.threads_[runner.current_].fiber, place);
      (runner.*note)();
      // A loop around a barrier may be waiting too, although it never runs out of patience.
      if (++runner.suspensions_ % (64 * max_threads) == 0) runner.end_round();
    } catch (const std::exception& error) {
      runner.report(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, error.what());
    }
    return runner.choose_next();
  });
}

unsigned BlockRunner::barrier(bool vote) {
  votes_ += vote ? 1 : 0;
  suspend<&BlockRunner::wait_at_barrier>();
  return barrier_result_;  // The next barrier cannot complete before this thread gets there.
}

std::uint64_t BlockRunner::warp_operation(abi::WarpOperation operation, unsigned mask, std::uint64_t value,
                                          unsigned operand) {
  request_ = {operation, mask, operand, value};
  suspend<&BlockRunner::wait_in_warp>();
  return workplace_.warps[current_ / warp_size].result(current_ % warp_size);
}

void BlockRunner::grid_barrier() { suspend<&BlockRunner::wait_at_grid_barrier>(); }
void BlockRunner::yield() { suspend<&BlockRunner::wait_for_turn>(); }

void BlockRunner::abandon() {
  stack_.suspend(this,
                 [](void* context, void*) { return static_cast<BlockRunner*>(context)->stack_.leave(); });
}

inline void BlockRunner::make_current(unsigned thread) {
  current_ = thread;
  std::memcpy(binding_.thread_index, &threads_[thread].index, sizeof(abi::Index));
  binding_.state->patience = patience;
}

inline bool BlockRunner::exit_and_start_next() {
  --live_;
  if (const unsigned lanes = workplace_.warps[current_ / warp_size].exit(current_ % warp_size)) {
    release(current_ / warp_size, lanes);
  }
  if (!at_barrier_.empty()) release_barrier_if_complete();  // As on a GPU, it waits for no exited thread.
  blamed_ = !canaries_.first_are_intact();
  if (blamed_ || started_ == thread_count_) return false;
  make_current(started_++);
  return true;
}

inline void BlockRunner::wait_at_barrier() {
  at_barrier_.push(current_);
  release_barrier_if_complete();
}

inline void BlockRunner::release_barrier_if_complete() {
  if (at_barrier_.size() != live_) return;
  barrier_result_ = std::exchange(votes_, 0);
  while (!at_barrier_.empty()) ready_.push(at_barrier_.pop());
}

void BlockRunner::wait_in_warp() {
  const unsigned lane = current_ % warp_size;
  if ((request_.mask >> lane & 1) == 0) {
    report(CUDA_ERROR_ILLEGAL_INSTRUCTION, text_of("lane ", lane, " is not in the mask 0x", std::hex,
                                                   request_.mask, " of its own warp operation"));
    return;
  }
  release(current_ / warp_size, workplace_.warps[current_ / warp_size].arrive(lane, request_));
}

void BlockRunner::wait_at_grid_barrier() {
  at_grid_barrier_.push(current_);
  if (!grid_.launch().cooperative)
    report(CUDA_ERROR_LAUNCH_FAILED, "a grid barrier needs a cooperative launch");
}

void BlockRunner::wait_for_turn() {
  if (++yields_ >= live_) end_round();
  ready_.push(current_);
}

/// Every thread has had a turn, so what they may be waiting for lies outside the block.
void BlockRunner::end_round() {
  yields_ = 0;
  release_converging();
  grid_.note_spinning();
}

void BlockRunner::release(unsigned warp, unsigned lanes) {
  for_each_lane(lanes, [&](unsigned lane) { ready_.push(warp * warp_size + lane); });
}

void BlockRunner::release_converging() {
  for (unsigned warp = 0; warp * warp_size < thread_count_; ++warp)
    release(warp, workplace_.warps[warp].converge());
}

inline void* BlockRunner::choose_next() {
  if (blamed_ || grid_.stopped()) [[unlikely]]
    return stack_.leave();
  if (started_ < thread_count_) {
    make_current(started_++);
    return stack_.start();
  }
  if (ready_.empty() && !unblock()) return stack_.leave();
  make_current(ready_.pop());
  return stack_.restore(threads_[current_].fiber);
}

/// No thread can run. Returns whether one can now.
bool BlockRunner::unblock() {
  if (live_ == 0) return false;
  release_converging();
  if (!ready_.empty()) return true;
  if (at_grid_barrier_.size() != live_) {
    report_deadlock();
    return false;
  }
  while (!at_grid_barrier_.empty()) ready_.push(current_ = at_grid_barrier_.pop());
  return grid_.barrier(place());
}

}  // namespace cuspid::cpu
