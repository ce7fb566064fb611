#include "cuspid/launch.hpp"

#include "base/capture.hpp"
#include "base/stream_state.hpp"
#include "launch/driver_config.hpp"
#include "launch/packed_arguments.hpp"

namespace cuspid {

void launch_with(const Stream& stream, const LaunchConfig& config, const Kernel& kernel,
                 std::span<const Argument> arguments) {
  const detail::StreamScope scope(stream);
  detail::PackedArguments packed(kernel.state(), stream, arguments);
  const detail::DriverConfig driver_config(config, kernel, stream);
  detail::retain_if_capturing(scope.handle(), kernel, arguments);
  const CUresult status = CUSPID_CU_STATUS(cuLaunchKernelEx, driver_config.get(), detail::as_function(kernel),
                                           nullptr, packed.extra());
  if (status != CUDA_SUCCESS) [[unlikely]]
    detail::explain_refusal(status, "launch", config, kernel, stream);
}

}  // namespace cuspid
