#pragma once

#include <cuspid_abi.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "checks/launch_checks.hpp"
#include "execution/canary_watch.hpp"
#include "kernel/grid.hpp"

namespace cuspid::cpu {

/// One launch under way: what the host threads that run its blocks have in common.
class GridRun : public std::enable_shared_from_this<GridRun> {
 public:
  GridRun(const Module& module, const KernelCode& kernel, const GridLaunch& launch, GridHost& host);

  std::optional<Fault> run();

  [[nodiscard]] const Module& module() const { return module_; }
  [[nodiscard]] const KernelCode& kernel() const { return kernel_; }
  [[nodiscard]] const GridLaunch& launch() const { return launch_; }
  [[nodiscard]] GridHost& host() const { return host_; }
  [[nodiscard]] const CanaryWatch& canaries() const { return canaries_; }
  /// Null without checks.
  [[nodiscard]] LaunchChecks* checks() const { return checks_.get(); }
  [[nodiscard]] bool stopped() const { return stopped_.load(std::memory_order_relaxed); }

  /// Stops the grid. The first fault is the one reported; `what` follows the place in its text.
  void fail(CUresult status, const Place& place, std::string_view what);
  /// Stops the grid because a canary was found overwritten right after `place` ran.
  void suspect(const Place& place);

  /// Waits for every other block. False if the grid was stopped instead.
  bool barrier(const Place& place);

  /// A block may be waiting for one that has not begun, which a GPU would have running by now.
  void note_spinning();

 private:
  void work() noexcept;
  void run_blocks();
  void recruit(unsigned count);
  void start_helper();
  void finish_block(const abi::Index& block);
  void stop(CUresult status, std::string_view where_and_what);
  void stop_if_barrier_is_stuck();
  [[nodiscard]] std::optional<Fault> overwritten_canary() const;

  const Module& module_;
  const KernelCode& kernel_;
  const GridLaunch launch_;
  GridHost& host_;
  const CanaryWatch canaries_;
  std::unique_ptr<LaunchChecks> checks_;
  const std::uint64_t block_count_;
  std::atomic<bool> stopped_ = false;
  alignas(64) std::atomic<std::uint64_t> next_block_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  unsigned recruited_ = 1;
  unsigned working_ = 0;
  bool over_ = false;  // A helper that wakes later must not touch what the references point to.
  std::optional<Fault> fault_;
  std::vector<Place> suspects_;

  std::uint64_t barrier_round_ = 0;
  std::uint64_t at_barrier_ = 0;
  Place barrier_place_{};
  std::optional<abi::Index> finished_block_;

  std::uint64_t stalled_at_block_ = 0;
  std::chrono::steady_clock::time_point stalled_since_;
};

/// Runs a kernel of `module` to its end, on the calling thread and on helpers. Any number of grids may run at
/// once, and none waits for another.
std::optional<Fault> run_grid(const Module& module, const KernelCode& kernel, const GridLaunch& launch,
                              GridHost& host) noexcept;

}  // namespace cuspid::cpu
