#pragma once

#include <optional>

#include "common/guarded_region.hpp"
#include "execution/fiber_stack.hpp"

namespace cuspid::cpu {

struct CaughtSignal {
  int number = 0;
  int code = 0;
  const void* address = nullptr;
};

/// Catches the faults of the fibers of one host thread. All other signals go to the handler that the process
/// had before.
class FaultCatcher {
 public:
  /// Gives the calling thread a stack for handlers if it has none, since a fiber may overflow its own.
  FaultCatcher();
  FaultCatcher(const FaultCatcher&) = delete;
  FaultCatcher& operator=(const FaultCatcher&) = delete;
  ~FaultCatcher();

  /// Calls FiberStack::run, which a fault cuts short.
  static std::optional<CaughtSignal> run(FiberStack& stack, void (*entry)(void*), void* context);

 private:
  std::optional<GuardedRegion> handler_stack_;
};

}  // namespace cuspid::cpu
