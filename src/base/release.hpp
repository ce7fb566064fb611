#pragma once

#include "base/capture.hpp"
#include "base/context_state.hpp"
#include "cuspid/error.hpp"

namespace cuspid::detail {

/// For a destructor whose driver calls need `context` current. `body` may throw Error.
template <class Body>
void release_in(const Context& context, const char* what, const Body& body) noexcept {
  if (driver_is_gone()) return;
  const native::HostUnlocked unlocked;
  try {
    const ContextScope scope(context);
    const RelaxedCaptureScope relaxed;  // A garbage collector may run this in the middle of a capture.
    body();
  } catch (const Error& error) {
    report_failed_release(static_cast<CUresult>(error.code()), what);
  }
}

}  // namespace cuspid::detail
