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

/// Hands operands to the graph that a stream is capturing, if it is capturing one.
struct CaptureRetainer {
  void (*retain)(CUstream stream, const Owner& operand);
  void (*retain_launch)(CUstream stream, const Kernel& kernel, std::span<const Argument> arguments);
};

/// Set while any capture is open, so that an ordinary enqueue pays one load for it.
inline constinit std::atomic<const CaptureRetainer*> capture_retainer = nullptr;

inline bool any_capture_is_open() noexcept {
  return capture_retainer.load(std::memory_order_relaxed) != nullptr;
}

/// Every enqueue passes each of its operands through here, inside its StreamScope.
inline void retain_if_capturing(CUstream stream, const Owner& operand) {
  if (const CaptureRetainer* retainer = capture_retainer.load(std::memory_order_acquire)) [[unlikely]]
    retainer->retain(stream, operand);
}

/// As that, for all the operands of a launch at the price of one.
inline void retain_if_capturing(CUstream stream, const Kernel& kernel, std::span<const Argument> arguments) {
  if (const CaptureRetainer* retainer = capture_retainer.load(std::memory_order_acquire)) [[unlikely]]
    retainer->retain_launch(stream, kernel, arguments);
}

/// Lets the thread make calls that would otherwise invalidate an open capture, such as one-time set-up.
class RelaxedCaptureScope {
 public:
  RelaxedCaptureScope() { CUSPID_CU(cuThreadExchangeStreamCaptureMode, &mode_); }
  RelaxedCaptureScope(const RelaxedCaptureScope&) = delete;
  RelaxedCaptureScope& operator=(const RelaxedCaptureScope&) = delete;
  ~RelaxedCaptureScope() { static_cast<void>(CUSPID_CU_STATUS(cuThreadExchangeStreamCaptureMode, &mode_)); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace cuspid::detail
