#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

#include "cuspid/export.hpp"

namespace cuspid::checkpoint {

enum class State : std::uint8_t { running, locked, checkpointed, failed };

struct CUSPID_API Uuid {
  std::array<std::uint8_t, 16> bytes = {};

  /// Reads 32 hex digits with any hyphens, as Device::uuid() gives them. Throws std::invalid_argument.
  static Uuid parse(std::string_view text);
};

/// Restores onto the GPU `to` what was on `from`. Both must have the same chip.
struct GpuMove {
  Uuid from;
  Uuid to;
};

/// The CUDA state of a process, usually another one. It goes through lock(), checkpoint(), restore() and
/// unlock() in that order. Each call throws FunctionNotFound or std::runtime_error if the driver cannot do
/// it.
class CUSPID_API Process {
 public:
  /// Does not touch the driver.
  explicit Process(long long pid);

  [[nodiscard]] int pid() const noexcept { return pid_; }
  [[nodiscard]] State state() const;
  /// The thread that must be running for a restore, which matters to tools that freeze the process.
  [[nodiscard]] int restore_thread_id() const;

  /// Waits for its queued work and blocks its further CUDA calls. A timeout of 0 sets none.
  void lock(std::chrono::milliseconds timeout = {}) const;
  /// Moves its device memory to the host and gives up its GPUs.
  void checkpoint() const;
  /// Brings that back, and leaves it locked. Any moves must name every GPU it could see, and need CUDA 13.0.
  void restore(const std::vector<GpuMove>& moves = {}) const;
  void unlock() const;

 private:
  int pid_;
};

}  // namespace cuspid::checkpoint
