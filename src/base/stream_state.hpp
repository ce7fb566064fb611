#pragma once

#include <atomic>
#include <optional>

#include "base/context_state.hpp"
#include "cuspid/stream.hpp"

namespace cuspid::detail {

/// Counts the frees queued to any pool. The driver reclaims their memory when it is asked to wait for the
/// stream, and not when a query finds it idle.
inline constinit std::atomic<std::uint64_t> pool_frees = 0;

struct StreamState {
  std::optional<Context> context;  // Unset for a borrowed stream, and for a default one that is not bound.
  Owner owner;
  CUstream owned = nullptr;
  bool is_nonblocking = false;  // Known only of an owned stream.
  // The first launch looks these up, and stores the handle last.
  std::atomic<unsigned long long> context_id = 0;
  std::atomic<CUcontext> context_handle = nullptr;
  std::atomic<std::uint64_t> pool_frees_at_last_sync = 0;

  ~StreamState() {
    if (owned != nullptr) CUSPID_CU_RELEASE(cuStreamDestroy, owned);
  }
};

/// The context that work on a default stream goes to.
CUcontext default_stream_context(const StreamState& state);

/// Readies the thread for a driver call on a stream. The driver takes the context from the stream itself,
/// so only the default streams cost anything. Throws ClosedError for a closed stream.
class StreamScope {
 public:
  [[gnu::always_inline]] explicit StreamScope(const Stream& stream)
      : handle_(stream.checked_native()),
        scope_(stream.is_default() ? default_stream_context(stream.state()) : nullptr) {}

  [[nodiscard]] CUstream handle() const noexcept { return handle_; }

 private:
  CUstream handle_;
  ContextScope scope_;
};

}  // namespace cuspid::detail
