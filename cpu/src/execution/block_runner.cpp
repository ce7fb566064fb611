#include "execution/block_runner.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/text.hpp"
#include "execution/device_calls.hpp"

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
      binding_(grid.module().bind()),
      call_(static_cast<const abi::KernelRecord*>(grid.module().at(grid.kernel().record))->call),
      kernel_(grid.module().at(grid.kernel().function)),
      arguments_(reinterpret_cast<const char*>(grid.launch().arguments.data())) {
  const GridLaunch& launch = grid.launch();
  threads_.reserve(launch.block.volume());
  for (unsigned z = 0; z < launch.block.z; ++z) {
    for (unsigned y = 0; y < launch.block.y; ++y) {
      for (unsigned x = 0; x < launch.block.x; ++x)
        threads_.push_back({{x, y, z}, static_cast<unsigned>(threads_.size())});
    }
  }
  abi::State& state = *binding_.state;  // In an image of format 1, it ends before `checks`.
  state.runtime = &device_calls;
  state.block = reinterpret_cast<abi::Block*>(this);
  state.cooperative = launch.cooperative;
  if (grid.module().memory_map() != nullptr)
    state.checks = launch.is_checked ? &checking_call_outs : &idle_call_outs;
  // It ends at the guard page, as nearly as the alignment of a float4 allows.
  *binding_.dynamic_shared = workplace_.dynamic_shared.end() - (launch.dynamic_shared_size + 15) / 16 * 16;
  std::memcpy(binding_.block_size, &launch.block, sizeof(abi::Index));
  std::memcpy(binding_.grid_size, &launch.grid, sizeof(abi::Index));
  static constexpr std::array<abi::ParameterRange, abi::parameters_with_ranges> no_ranges{};
  if (binding_.parameter_ranges != nullptr)
    *binding_.parameter_ranges = launch.is_checked ? grid.checks()->parameter_ranges() : no_ranges.data();
  if (!launch.is_checked) return;
  checker_.emplace(*grid.checks(),
                   BlockAddresses{stack_.addresses(),
                                  grid.module().thread_locals(),
                                  {number_of(*binding_.dynamic_shared), launch.dynamic_shared_size},
                                  &state.patience});
}

void BlockRunner::run(std::uint64_t rank, const abi::Index& block) {
  if (checker_) checker_->begin_block(rank);
  block_ = block;
  std::memcpy(binding_.block_index, &block, sizeof block);
  unstarted_ = threads_.data();
  start_next();
  const std::optional<CaughtSignal> signal = FaultCatcher::run(stack_, run_threads, this);
  if (const std::optional<Finding> finding = checker_ ? checker_->end_block() : std::nullopt) {
    halted_ = true;
    grid_.fail(finding->fault.status, finding->place, finding->fault.text);
  }
  if (signal) report_signal(*signal);
  if (halted_) stack_.forget_frames();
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
    if (runner->checker_ && !runner->checker_->pause()) runner->halted_ = true;
    if (runner->live_ != 0 && !runner->halted_) runner->exit_thread();
    runner->check_canaries();
  } while (!runner->halted_ && runner->start_next());
  runner->stack_.suspend(runner->current_->fiber, runner,
                         [](void* context) { return static_cast<BlockRunner*>(context)->choose_next(); });
}

/// Saves the running thread, lets `note` record what it waits for, and continues with another.
template <void (BlockRunner::*note)()>
void BlockRunner::suspend() {
  stack_.suspend(current_->fiber, this, [](void* context) {
    auto& runner = *static_cast<BlockRunner*>(context);
    if (runner.live_ == 0) runner.begin_waiting();
    runner.check_canaries();
    if (runner.checker_ && !runner.checker_->pause()) return runner.stack_.leave();
    try {
      runner.stack_.save(runner.current_->fiber);
      (runner.*note)();
    } catch (const std::exception& error) {
      runner.report(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, error.what());
    }
    return runner.choose_next();
  });
}

void BlockRunner::barrier(bool vote) {
  if (vote) ++votes_;
  suspend<&BlockRunner::wait_at_barrier>();
}

std::uint64_t BlockRunner::warp_operation(abi::WarpOperation operation, unsigned mask, std::uint64_t value,
                                          unsigned operand) {
  request_ = {operation, mask, operand, value};
  suspend<&BlockRunner::wait_in_warp>();
  return warp().result(lane());
}

void BlockRunner::grid_barrier() { suspend<&BlockRunner::wait_at_grid_barrier>(); }
void BlockRunner::step_aside() { suspend<&BlockRunner::wait_in_line>(); }

void BlockRunner::yield() {
  if (checker_ && checker_->is_in_atomic()) return;  // It holds a lock.
  suspend<&BlockRunner::wait_for_turn>();
}

void BlockRunner::abandon() {
  stack_.suspend(current_->fiber, this,
                 [](void* context) { return static_cast<BlockRunner*>(context)->stack_.leave(); });
}

inline void BlockRunner::make_current(Thread* thread) {
  current_ = thread;
  std::memcpy(binding_.thread_index, &thread->index, sizeof(abi::Index));
  if (checker_) checker_->switch_to(thread->rank);
}

inline bool BlockRunner::start_next() {
  if (unstarted_ == std::to_address(threads_.end())) return false;
  make_current(unstarted_++);
  binding_.state->patience = patience;
  return true;
}

inline void BlockRunner::check_canaries() {
  if (!canaries_.first_are_intact()) [[unlikely]]
    blamed_ = halted_ = true;
}

/// All threads before the current one have exited, and none after it has begun.
[[gnu::noinline]] void BlockRunner::begin_waiting() {
  const auto count = static_cast<unsigned>(threads_.size());
  live_ = count - current_->rank;
  for (unsigned first = 0; first < count; first += warp_size) {
    const auto lanes_below = [&](unsigned rank) {
      return (1ULL << (std::clamp(rank, first, first + warp_size) - first)) - 1;
    };
    workplace_.warps[first / warp_size].begin(
        static_cast<unsigned>(lanes_below(count) - lanes_below(current_->rank)));
  }
}

/// As on a GPU, no barrier waits for a thread that has exited.
[[gnu::noinline]] void BlockRunner::exit_thread() {
  --live_;
  release(current_->rank / warp_size, warp().exit(lane()));
  if (!at_barrier_.empty()) release_barrier_if_complete();
}

inline void BlockRunner::wait_at_barrier() {
  at_barrier_.push(current_);
  release_barrier_if_complete();
}

inline void BlockRunner::release_barrier_if_complete() {
  if (at_barrier_.size() != live_) return;
  // The next barrier cannot complete before every thread has read this.
  binding_.state->votes = std::exchange(votes_, 0);
  std::swap(ready_, at_barrier_);
  halted_ |= grid_.stopped() || (checker_ && !checker_->pass_barrier());
}

void BlockRunner::wait_in_warp() {
  if ((request_.mask >> lane() & 1) == 0) {
    report(CUDA_ERROR_ILLEGAL_INSTRUCTION, text_of("lane ", lane(), " is not in the mask 0x", std::hex,
                                                   request_.mask, " of its own warp operation"));
    return;
  }
  release(current_->rank / warp_size, warp().arrive(lane(), request_));
}

void BlockRunner::wait_at_grid_barrier() {
  at_grid_barrier_.push(current_);
  if (!grid_.launch().cooperative)
    report(CUDA_ERROR_LAUNCH_FAILED, "a grid barrier needs a cooperative launch");
}

void BlockRunner::wait_for_turn() {
  binding_.state->patience = patience;
  halted_ |= grid_.stopped();
  if (++yields_ >= live_) {  // All have had a turn, so what they wait for may lie outside the block.
    yields_ = 0;
    halted_ |= checker_ && checker_->unset_read();
    release_converging();
    grid_.note_spinning();
  }
  wait_in_line();
}

void BlockRunner::wait_in_line() { ready_.push(current_); }

void BlockRunner::release(unsigned warp, unsigned lanes) {
  for_each_lane(lanes, [&](unsigned lane) { ready_.push(&threads_[warp * warp_size + lane]); });
  if (checker_) note_warp_operations(warp, lanes);
}

/// A shuffle or a vote orders the lanes' accesses as __syncwarp does, on every GPU if not by CUDA's rules.
void BlockRunner::note_warp_operations(unsigned warp, unsigned lanes) {
  while (lanes != 0) {
    const Warp::Request& request =
        workplace_.warps[warp].request(static_cast<unsigned>(std::countr_zero(lanes)));
    if (request.operation == abi::WarpOperation::converge) return;
    halted_ |= !checker().pass_warp_operation(warp, lanes & request.mask, request.mask);
    lanes &= ~request.mask;
  }
}

void BlockRunner::release_converging() {
  for (unsigned first = 0; first < threads_.size(); first += warp_size) {
    release(first / warp_size, workplace_.warps[first / warp_size].converge());
  }
}

[[gnu::always_inline]] inline const Registers* BlockRunner::choose_next() {
  if (halted_) [[unlikely]]
    return stack_.leave();
  if (start_next()) return stack_.start();
  if (ready_.empty() && !unblock()) return stack_.leave();
  make_current(ready_.pop());
  return stack_.restore(current_->fiber);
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
  std::swap(ready_, at_grid_barrier_);
  halted_ = (checker_ && !checker_->pass_grid_barrier()) || !grid_.barrier({block_, ready_.front().index});
  return !halted_;
}

}  // namespace cuspid::cpu
