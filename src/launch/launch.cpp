#include "cuspid/launch.hpp"

#include "base/capture.hpp"
#include "base/stream_state.hpp"
#include "launch/array_arguments.hpp"
#include "launch/driver_config.hpp"
#include "launch/packed_arguments.hpp"

namespace cuspid {
namespace {

unsigned long long id_of(CUcontext context) {
  unsigned long long id = 0;
  CUSPID_CU(cuCtxGetId, context, &id);
  return id;
}

[[gnu::cold]] CUcontext look_up_context(const Stream& stream) {
  CUcontext context = stream.context().native();
  stream.state().context_id.store(id_of(context), std::memory_order_relaxed);
  stream.state().context_handle.store(context, std::memory_order_release);
  return context;
}

/// The kernel's function if the stream's context is the current one, as a function needs; else the kernel.
CUfunction launch_target(const Kernel& kernel, const Stream& stream) {
  if (detail::any_capture_is_open()) return detail::as_function(kernel);  // A node should record the kernel.
  const detail::StreamState& state = stream.state();
  if (!stream.is_default()) [[likely]] {
    CUcontext known = state.context_handle.load(std::memory_order_acquire);
    if (detail::current_context_handle() != (known != nullptr ? known : look_up_context(stream)))
      return detail::as_function(kernel);
  }
  const auto id = stream.is_default() ? id_of(nullptr) : state.context_id.load(std::memory_order_relaxed);
  CUfunction function = kernel.state().functions.find(kernel.native(), id);
  return function != nullptr ? function : detail::as_function(kernel);
}

}  // namespace

void launch_with(const Stream& stream, const LaunchConfig& config, const Kernel& kernel,
                 std::span<const Argument> arguments) {
  const detail::StreamScope scope(stream);
  detail::PackedArguments packed(kernel.state(), stream, arguments);
  const detail::DriverConfig driver_config(config, kernel, stream);
  detail::retain_if_capturing(scope.handle(), kernel, arguments);
  if (packed.needs_ordering()) detail::wait_for_producers(arguments, stream);
  const CUresult status = CUSPID_CU_STATUS(cuLaunchKernelEx, driver_config.get(),
                                           launch_target(kernel, stream), nullptr, packed.extra());
  if (status != CUDA_SUCCESS) [[unlikely]]
    detail::explain_refusal(status, "launch", config, kernel, stream);
  if (packed.needs_ordering()) detail::hand_back_arrays(arguments, stream);
}

}  // namespace cuspid
