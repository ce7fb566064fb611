#include "cuspid/launch.hpp"

#include "base/capture.hpp"
#include "base/stream_state.hpp"
#include "launch/array_arguments.hpp"
#include "launch/driver_config.hpp"
#include "launch/packed_arguments.hpp"

namespace cuspid {
namespace {

[[gnu::cold]] unsigned long long look_up_context_id(const Stream& stream) {
  unsigned long long id = 0;
  CUSPID_CU(cuCtxGetId, stream.context().native(), &id);
  stream.state().context_id.store(id, std::memory_order_relaxed);
  return id;
}

/// The kernel's function if the stream's context is the current one, as a function needs; else the kernel.
CUfunction launch_target(const Kernel& kernel, const Stream& stream) {
  unsigned long long current = 0;
  // A graph node should record the kernel.
  if (detail::any_capture_is_open() || CUSPID_CU_STATUS(cuCtxGetId, nullptr, &current) != CUDA_SUCCESS)
    return detail::as_function(kernel);
  if (!stream.is_default()) {
    const unsigned long long known = stream.state().context_id.load(std::memory_order_relaxed);
    if (current != (known != 0 ? known : look_up_context_id(stream))) return detail::as_function(kernel);
  }
  CUfunction function = kernel.state().functions.find(kernel.native(), current);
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
