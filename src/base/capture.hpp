#pragma once

#include <atomic>

#include "cuspid/handle.hpp"
#include "loader/entries/device.hpp"

namespace cuspid::detail {

/// Hands an operand to the graph that `stream` is capturing, if it is capturing one.
using CaptureRetainer = void (*)(CUstream stream, const Owner& operand);

/// Set while any capture is open, so that an ordinary enqueue pays one load for it.
inline constinit std::atomic<CaptureRetainer> capture_retainer = nullptr;

inline bool any_capture_is_open() noexcept {
  return capture_retainer.load(std::memory_order_relaxed) != nullptr;
}

/// Every enqueue passes each of its operands through here, inside its StreamScope.
inline void retain_if_capturing(CUstream stream, const Owner& operand) {
  if (const CaptureRetainer retain = capture_retainer.load(std::memory_order_acquire)) [[unlikely]] {
    retain(stream, operand);
  }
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
