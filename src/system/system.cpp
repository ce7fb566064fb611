#include <sstream>

#include "system/nvml.hpp"

namespace cuspid::system {
namespace {

std::vector<int> version_parts(const std::string& version) {
  std::istringstream text(version);
  text.imbue(std::locale::classic());
  std::vector<int> parts;
  for (int part = 0; text >> part; text.ignore()) parts.push_back(part);
  return parts;
}

}  // namespace

Version get_user_mode_driver_version() {
  const int version = CUSPID_NVML(SystemGetCudaDriverVersion).get();
  return {NVML_CUDA_DRIVER_VERSION_MAJOR(version), NVML_CUDA_DRIVER_VERSION_MINOR(version)};
}

std::vector<int> get_kernel_mode_driver_version() {
  return version_parts(CUSPID_NVML(SystemGetDriverVersion).text());
}
std::vector<int> get_nvml_version() { return version_parts(CUSPID_NVML(SystemGetNVMLVersion).text()); }

std::string get_driver_branch() {
  nvmlSystemDriverBranchInfo_t info{.version = nvmlSystemDriverBranchInfo_v1};
  CUSPID_NVML(SystemGetDriverBranch)(&info, sizeof info.branch);
  return info.branch;
}

std::string get_process_name(unsigned pid) { return CUSPID_NVML(SystemGetProcessName).text(pid); }

}  // namespace cuspid::system
