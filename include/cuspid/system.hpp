#pragma once

// The machine's GPUs as NVML sees them. NVML starts at the first call, and again after a fork. Nothing here
// initialises CUDA, except the conversions between the two kinds of Device.

#include <stdexcept>

#include "cuspid/system/device.hpp"
#include "cuspid/system/events.hpp"

namespace cuspid::system {

/// A failed call into NVML.
class CUSPID_API NvmlError : public std::runtime_error {
 public:
  /// The two codes that callers routinely expect.
  static constexpr int not_supported = 3;
  static constexpr int timeout = 10;

  NvmlError(int code, const std::string& message) : std::runtime_error(message), code_(code) {}
  /// The nvmlReturn_t.
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

/// The newest CUDA version that the driver supports.
CUSPID_API Version get_user_mode_driver_version();
/// These two have as many parts as the driver gives, such as 580, 65, 6.
CUSPID_API std::vector<int> get_kernel_mode_driver_version();
CUSPID_API std::vector<int> get_nvml_version();
CUSPID_API std::string get_driver_branch();
CUSPID_API std::string get_process_name(unsigned pid);

}  // namespace cuspid::system
