#pragma once

#include <array>

#include "cuspid/kernel.hpp"
#include "loader/entries/launch.hpp"

namespace cuspid::detail {

/// A LaunchConfig in the driver's terms, where the grid counts blocks.
class DriverConfig {
 public:
  /// Throws for an extent below 1, or one that the driver's types cannot hold.
  DriverConfig(const LaunchConfig& config, const Kernel& kernel, const Stream& stream);
  DriverConfig(const DriverConfig&) = delete;
  DriverConfig& operator=(const DriverConfig&) = delete;
  ~DriverConfig() = default;

  [[nodiscard]] const CUlaunchConfig* get() const noexcept { return &config_; }

 private:
  CUlaunchAttributeValue& add_attribute(CUlaunchAttributeID id);

  CUlaunchConfig config_;
  std::array<CUlaunchAttribute, 3> attributes_;
};

/// Lets the kernel use this much dynamic shared memory on the device, if the device has that much.
/// It comes before the launch because a refused launch invalidates a capture.
void opt_into_shared_memory(const Kernel& kernel, std::size_t size, const Device& device);

/// Throws for a launch that the driver refused with `status`, naming the limit broken if there is one.
[[noreturn]] void explain_refusal(CUresult status, const char* call, const LaunchConfig& config,
                                  const Kernel& kernel, const Stream& stream);

/// The driver takes a kernel wherever it takes a function, and picks the context's copy itself.
inline CUfunction as_function(const Kernel& kernel) {
  return reinterpret_cast<CUfunction>(kernel.checked_native());
}

}  // namespace cuspid::detail
