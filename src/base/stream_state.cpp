#include "base/stream_state.hpp"

namespace cuspid::detail {

CUcontext default_stream_context(const StreamState& state) {
  if (state.context) return state.context->native();
  CUcontext current = current_context_handle();
  return current != nullptr ? current : primary_context(0).native();
}

}  // namespace cuspid::detail
