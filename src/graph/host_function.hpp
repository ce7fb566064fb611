#pragma once

#include "cuspid/callback.hpp"
#include "loader/entries/graph.hpp"

namespace cuspid::detail {

/// Throws std::invalid_argument for an empty function.
std::shared_ptr<HostFunction> store_host_function(HostFunction function);

/// The CUhostFn of every host node; `function` points at a HostFunction.
void CUDA_CB run_host_function(void* function) noexcept;

class Usage;

/// Work that calls a host function names this as an operand.
Usage& queued_callbacks();

/// Lives while a host callback runs.
struct RunningCallback {
  RunningCallback() noexcept { in_host_callback = true; }
  RunningCallback(const RunningCallback&) = delete;
  RunningCallback& operator=(const RunningCallback&) = delete;
  ~RunningCallback() { in_host_callback = false; }
};

/// As std::make_shared, for state whose destructor calls CUDA although a host callback may drop it.
template <class State, class... Values>
std::shared_ptr<State> make_callback_safe(Values&&... values) {
  return {new State{std::forward<Values>(values)...}, [](State* state) {
            std::unique_ptr<State> last(state);
            if (in_host_callback) release_later(std::move(last));
          }};
}

}  // namespace cuspid::detail
