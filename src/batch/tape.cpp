#include "batch/tape.hpp"

#include "compile/kernel_state.hpp"
#include "loader/entries/launch.hpp"

namespace cuspid::detail {
namespace {

// A bundle has between these many launches, unless something else submits it sooner.
constexpr std::size_t shortest_bundle = 32;
constexpr std::size_t longest_bundle = 64;
constexpr std::size_t cut_window = 16;

constexpr std::size_t most_shapes = 1024;
constexpr unsigned tallest_grid = 65535;  // In y and z, on every supported device.
constexpr std::size_t fewest_worth_a_guard = 4;
constexpr unsigned longest_rest = 256;

std::uint64_t mixed(std::uint64_t bits) noexcept {
  bits = (bits ^ bits >> 31) * 0x9E3779B97F4A7C15;
  return bits ^ bits >> 29;
}

}  // namespace

Tape::ShapeKey Tape::ShapeKey::of(const Kernel& kernel, const CUlaunchConfig& config) noexcept {
  return {kernel.share().get(),
          {config.blockDimX, config.blockDimY, config.blockDimZ, config.sharedMemBytes, config.numAttrs}};
}

std::size_t Tape::ShapeKey::Hash::operator()(const ShapeKey& key) const noexcept {
  auto bits = reinterpret_cast<std::uint64_t>(key.kernel);
  for (const unsigned number : key.numbers) bits = bits * 31 + number;
  return mixed(bits);
}

Tape::Tape(Timeline& timeline, bool can_guard)
    : Backlog(timeline.stream, can_guard),
      timeline_(timeline),
      can_guard_(can_guard),
      guard_(timeline),
      replays_(timeline) {}

std::shared_ptr<Tape> Tape::begin(Timeline& timeline, bool can_guard) {
  auto tape = std::static_pointer_cast<Tape>(
      timeline.attach(timeline.backlog() == nullptr ? std::make_shared<Tape>(timeline, can_guard) : nullptr));
  if (tape->is_in_use_.exchange(true)) return nullptr;
  Backlog::open(tape);
  return tape;
}

void Tape::end() {
  std::exception_ptr failure;
  {
    const std::scoped_lock lock(mutex_);
    submit(launches_.size());
    Backlog::close(*this);
    failure = std::exchange(failure_, nullptr);
    has_failed_ = false;
    place_ = 0;
  }
  is_in_use_ = false;
  if (failure) std::rethrow_exception(failure);
  if (timeline_.kind == Timeline::Kind::borrowed) timeline_.mark();  // From now on it may be destroyed.
}

void Tape::check() {
  if (!has_failed_.load(std::memory_order_relaxed)) [[likely]]
    return;
  const native::HostUnlocked unlocked;
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

bool Tape::wants(const LaunchConfig& config) {
  check();
  if (const unsigned rest = rest_.load(std::memory_order_relaxed); rest != 0) {
    rest_.store(rest - 1, std::memory_order_relaxed);
    return false;
  }
  return is_known_to_all_calls() && !config.cluster && !config.is_cooperative && !config.attributes &&
         config.grid.y <= tallest_grid && config.grid.z <= tallest_grid;
}

void Tape::note_launched(const Timeline* timeline, const Kernel& kernel, const CUlaunchConfig& config) {
  Tape* tape = of_this_thread(timeline);
  if (tape == nullptr) return;
  const std::scoped_lock lock(tape->mutex_);
  ++tape->place_;
  const bool may_start_early =
      config.numAttrs == 1 && config.attrs->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  const ShapeKey key = ShapeKey::of(kernel, config);
  if (config.numAttrs != (may_start_early ? 1 : 0) || tape->shapes_.contains(key)) return;
  if (tape->shapes_.size() == most_shapes) {  // The launch has emptied the tape.
    tape->replays_.clear();
    tape->shapes_.clear();
  }
  const ContextScope scope(timeline->context);
  const RelaxedCaptureScope relaxed;
  CUfunction function = nullptr;
  CUSPID_CU(cuKernelGetFunction, &function, kernel.native());
  tape->shapes_.emplace(key, LaunchShape{kernel,
                                         function,
                                         {config.blockDimX, config.blockDimY, config.blockDimZ},
                                         config.sharedMemBytes,
                                         may_start_early,
                                         kernel.state().plan_if_made()->size,
                                         mixed(reinterpret_cast<std::uint64_t>(function) + config.numAttrs)});
}

bool Tape::record(const Kernel& kernel, const CUlaunchConfig& config, std::span<const std::byte> arguments,
                  Visibility visibility) {
  const std::scoped_lock lock(mutex_);
  const auto shape = shapes_.find(ShapeKey::of(kernel, config));
  if (pauses_ != 0 || shape == shapes_.end()) return false;
  const bool was_guarded = guard_.is_up();
  if (was_guarded && guard_.is_touched()) {
    submit(launches_.size());
  } else if (launches_.size() == longest_bundle) {
    submit(next_cut());
  }
  if (failure_) std::rethrow_exception(failure_);
  if (!guard_.is_up() && (was_guarded || needs_guard(visibility))) {
    if (!can_guard_) return false;
    guard_.raise();
  }
  launches_.push_back(
      {&shape->second, {config.gridDimX, config.gridDimY, config.gridDimZ}, arguments_.size()});
  arguments_.insert(arguments_.end(), arguments.begin(), arguments.end());
  return true;
}

// The cut goes where a hash of the last few kernels is least. That depends on the kernels alone, so a loop is
// cut at the same point each time, whatever its length and wherever it began.
std::size_t Tape::next_cut() const {
  static_assert(cut_window * 4 == 64 && cut_window <= shortest_bundle, "a kernel is shifted out of the hash");
  std::uint64_t window = 0;
  std::uint64_t least = UINT64_MAX;
  std::size_t cut = launches_.size();
  for (std::size_t count = shortest_bundle - cut_window + 1; count <= launches_.size(); ++count) {
    window = (window << 4) + launches_[count - 1].shape->identity;
    if (count >= shortest_bundle && mixed(window) <= least)
      std::tie(least, cut) = std::pair(mixed(window), count);
  }
  return cut;
}

void Tape::submit(std::size_t count) noexcept {
  if (launches_.empty() && !guard_.is_up()) return;
  if (guard_.is_up()) {
    next_rest_ = count < fewest_worth_a_guard ? std::min(2 * next_rest_ + 1, longest_rest) : 0;
    rest_.store(next_rest_ / 2, std::memory_order_relaxed);
  }
  try {
    const ContextScope scope(timeline_.context);
    guard_.lower([&] { replays_.send(std::span(launches_).first(count), arguments_.data(), place_); });
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
    has_failed_ = true;
    count = launches_.size();
  }
  place_ += count;
  const std::size_t sent_bytes = count < launches_.size() ? launches_[count].offset : arguments_.size();
  launches_.erase(launches_.begin(), launches_.begin() + static_cast<std::ptrdiff_t>(count));
  arguments_.erase(arguments_.begin(), arguments_.begin() + static_cast<std::ptrdiff_t>(sent_bytes));
  for (TapedLaunch& launch : launches_) launch.offset -= sent_bytes;
}

void Tape::pause() noexcept {
  const native::HostUnlocked unlocked;
  const std::scoped_lock lock(mutex_);
  submit(launches_.size());
  ++pauses_;
}

void Tape::resume() noexcept { --pauses_; }

}  // namespace cuspid::detail
