#include "execution/grid_run.hpp"

#include <algorithm>
#include <system_error>
#include <thread>

#include "common/text.hpp"
#include "execution/block_runner.hpp"
#include "execution/helpers.hpp"

namespace cuspid::cpu {
namespace {

constexpr unsigned max_resident_blocks = 256;
constexpr std::chrono::milliseconds stall_time{5};

std::string kernel_text(const KernelCode& kernel) {
  const std::string name = demangled(kernel.symbol);
  return text_of("kernel '", name.substr(name.starts_with("void ") ? 5 : 0), "'");
}

}  // namespace

GridRun::GridRun(const Module& module, const KernelCode& kernel, const GridLaunch& launch, GridHost& host)
    : module_(module),
      kernel_(kernel),
      launch_(launch),
      host_(host),
      canaries_(launch.arguments, host),
      checks_(launch.is_checked ? std::make_unique<LaunchChecks>(module, launch_, host) : nullptr),
      block_count_(launch.grid.volume()) {}

std::optional<Fault> GridRun::run() {
  work();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return working_ == 0; });
  over_ = true;
  lock.unlock();
  if (const std::unique_ptr<LaunchChecks> checks = std::move(checks_)) {
    if (const std::optional<Race> race = checks->unexcused_race(); race && !stopped())
      fail(CUDA_ERROR_LAUNCH_FAILED, checks->place_of(race->later), checks->describe(*race));
  }
  // A thread that runs off a buffer passes the canaries before the guard page, so it is the earlier culprit.
  return fault_ && suspects_.empty() ? fault_ : overwritten_canary();
}

void GridRun::work() noexcept {
  std::unique_lock lock(mutex_);
  if (over_) return;
  ++working_;
  lock.unlock();
  try {
    recruit(2);  // Each recruit calls two more, so no thread spends long waking others.
    run_blocks();
    lock.lock();
  } catch (const std::exception& error) {
    lock.lock();
    stop(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
         text_of(": the host has too little memory or too few threads: ", error.what()));
  }
  if (--working_ == 0) changed_.notify_all();
}

void GridRun::run_blocks() {
  // Blocks begin in order, and singly in a small grid, whose blocks may wait for each other.
  const std::uint64_t share = launch_.cooperative ? 1 : std::clamp<std::uint64_t>(block_count_ / 1024, 1, 64);
  const auto [width, height, depth] = launch_.grid;
  std::optional<BlockRunner> runner;
  for (std::uint64_t first = 0; !stopped() && (first = next_block_.fetch_add(share)) < block_count_;) {
    if (!runner) runner.emplace(*this);
    for (std::uint64_t i = first; i < std::min(first + share, block_count_) && !stopped(); ++i) {
      const abi::Index block{static_cast<unsigned>(i % width), static_cast<unsigned>(i / width % height),
                             static_cast<unsigned>(i / width / height)};
      runner->run(i, block);
      if (launch_.cooperative) finish_block(block);
    }
  }
}

void GridRun::recruit(unsigned count) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t wanted =
      launch_.cooperative ? block_count_ : std::min<std::uint64_t>(block_count_, launch_.worker_count);
  for (; count > 0 && recruited_ < wanted && next_block_ < block_count_; --count) start_helper();
}

void GridRun::start_helper() {
  ++recruited_;
  try {
    run_on_helper([self = shared_from_this()] { self->work(); });
  } catch (const std::system_error&) {
    if (launch_.cooperative) throw;  // Any other grid only takes longer.
  }
}

void GridRun::note_spinning() {
  std::this_thread::yield();
  const std::uint64_t next = next_block_;
  if (next >= block_count_) return;
  const auto now = std::chrono::steady_clock::now();
  const std::scoped_lock lock(mutex_);
  if (next == stalled_at_block_) {
    if (now - stalled_since_ < stall_time || working_ >= max_resident_blocks) return;
    start_helper();
  }
  stalled_at_block_ = next;
  stalled_since_ = now;
}

bool GridRun::barrier(const Place& place) {
  std::unique_lock lock(mutex_);
  const std::uint64_t round = barrier_round_;
  barrier_place_ = place;
  if (++at_barrier_ == block_count_) {
    at_barrier_ = 0;
    ++barrier_round_;
    changed_.notify_all();
  }
  stop_if_barrier_is_stuck();
  changed_.wait(lock, [&] { return barrier_round_ != round || stopped(); });
  return !stopped();
}

void GridRun::finish_block(const abi::Index& block) {
  const std::scoped_lock lock(mutex_);
  finished_block_ = block;
  stop_if_barrier_is_stuck();
}

void GridRun::stop_if_barrier_is_stuck() {
  if (at_barrier_ == 0 || !finished_block_ || stopped()) return;
  stop(CUDA_ERROR_LAUNCH_FAILED,
       text_of(", ", place_text(barrier_place_), ": its grid barrier can never complete, because block ",
               index_text(*finished_block_), " has finished"));
}

void GridRun::fail(CUresult status, const Place& place, std::string_view what) {
  const std::scoped_lock lock(mutex_);
  stop(status, text_of(", ", place_text(place), ": ", what));
}

void GridRun::suspect(const Place& place) {
  const std::scoped_lock lock(mutex_);
  suspects_.push_back(place);
  stopped_ = true;
  changed_.notify_all();
}

void GridRun::stop(CUresult status, std::string_view where_and_what) {
  if (!fault_) fault_ = {status, kernel_text(kernel_).append(where_and_what)};
  stopped_ = true;
  changed_.notify_all();
}

std::optional<Fault> GridRun::overwritten_canary() const {
  const void* address = suspects_.empty() ? host_.find_damaged_canary() : canaries_.find_damage();
  if (address == nullptr && suspects_.empty()) return std::nullopt;
  const std::string target = text_of(address, ", ", host_.describe_address(address));
  std::string text = kernel_text(kernel_);
  if (suspects_.empty()) {
    text += ", or something before it, wrote to " + target;
  } else {
    // The writer always sees the damage, but so may threads that ran at the same time on other cores.
    for (const Place& place : suspects_)
      text += (&place == suspects_.data() ? ", " : " or ") + place_text(place);
    text += ": wrote to " + target;
    if (suspects_.size() > 1) text += "; with CUSPID_CPU_THREADS=1 the error names one thread";
  }
  return Fault{CUDA_ERROR_ILLEGAL_ADDRESS, text};
}

std::optional<Fault> run_grid(const Module& module, const KernelCode& kernel, const GridLaunch& launch,
                              GridHost& host) noexcept {
  try {
    return std::make_shared<GridRun>(module, kernel, launch, host)->run();
  } catch (const std::bad_alloc&) {
    return Fault{CUDA_ERROR_OUT_OF_MEMORY, {}};
  }
}

}  // namespace cuspid::cpu
