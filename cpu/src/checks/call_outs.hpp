#pragma once

#include <cuspid_abi.h>

#include <optional>

#include "checks/block_checker.hpp"

namespace cuspid::cpu {

/// What the call-outs need of the block that runs. An abi::Block* points to one.
class CheckedBlock {
 public:
  virtual void barrier(bool vote) = 0;
  virtual void grid_barrier() = 0;
  /// Lets the block's other threads go first, though this one is not waiting for them.
  virtual void step_aside() = 0;
  /// Ends the block at once, without destructors.
  virtual void abandon() = 0;

  /// Only in a checked launch.
  [[nodiscard]] BlockChecker& checker() { return *checker_; }  // NOLINT(bugprone-unchecked-optional-access)

 protected:
  ~CheckedBlock() = default;

  std::optional<BlockChecker> checker_;
};

/// What a kernel that was compiled with checks calls while they are on, and while they are off.
extern const abi::Checks checking_call_outs, idle_call_outs;

}  // namespace cuspid::cpu
