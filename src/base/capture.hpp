#pragma once

#include <atomic>
#include <span>

#include "cuspid/handle.hpp"
#include "loader/entries/device.hpp"

namespace cuspid {
class Kernel;
struct Argument;
}  // namespace cuspid

namespace cuspid::detail {

/// What the rest of the library asks of the captures that are open.
struct CaptureHooks {
  void (*retain)(CUstream stream, const Owner& operand);
  void (*retain_launch)(CUstream stream, const Kernel& kernel, std::span<const Argument> arguments);
  void (*check_can_sync)(CUcontext context);
};

/// Set while any capture is open, so that an ordinary enqueue pays one load for it.
inline constinit std::atomic<const CaptureHooks*> capture_hooks = nullptr;

inline bool any_capture_is_open() noexcept {
  return capture_hooks.load(std::memory_order_relaxed) != nullptr;
}

/// Hands an operand to the graph that `stream` is capturing, if it is capturing one. Every enqueue passes
/// each of its operands through here, inside its StreamScope.
inline void retain_if_capturing(CUstream stream, const Owner& operand) {
  if (const CaptureHooks* hooks = capture_hooks.load(std::memory_order_acquire)) [[unlikely]]
    hooks->retain(stream, operand);
}

/// As that, for all the operands of a launch at the price of one.
inline void retain_if_capturing(CUstream stream, const Kernel& kernel, std::span<const Argument> arguments) {
  if (const CaptureHooks* hooks = capture_hooks.load(std::memory_order_acquire)) [[unlikely]]
    hooks->retain_launch(stream, kernel, arguments);
}

/// Syncing a context invalidates all its captures, which the driver survives only without conditional bodies.
inline void check_can_sync(CUcontext context) {
  if (const CaptureHooks* hooks = capture_hooks.load(std::memory_order_acquire))
    hooks->check_can_sync(context);
}

}  // namespace cuspid::detail
