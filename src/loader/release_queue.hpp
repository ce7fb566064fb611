#pragma once

#include <mutex>

#include "cuspid/handle.hpp"

// A thread that drops what cannot be dropped where its last use ends: CUDA must not be called from the
// driver's threads, and a free cannot be ordered on a capturing stream.

namespace cuspid::detail {

/// Whether this thread is running a host callback, where CUDA must not be called.
inline constinit thread_local bool in_host_callback = false;

/// Drops `owner` on that thread. It neither calls CUDA nor waits for it.
void release_later(Owner owner);

/// As release_later(), after a pause: for a release that waits for a capture or a launch to end.
void retry_release_later(Owner owner);

/// Keeps the thread from starting a release while the lock is held, so that none finds its stream idle just
/// before a capture begins there. It gives up on a release that is blocked in the driver.
[[nodiscard]] std::unique_lock<std::mutex> pause_releases();

}  // namespace cuspid::detail
