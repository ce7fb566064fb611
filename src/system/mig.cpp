#include "system/nvml.hpp"

namespace cuspid::system {
namespace {

/// Now, and after the next reset.
std::pair<bool, bool> mig_modes(nvmlDevice_t device) {
  unsigned current = 0;
  unsigned pending = 0;
  CUSPID_NVML(DeviceGetMigMode)(device, &current, &pending);
  return {current == NVML_DEVICE_MIG_ENABLE, pending == NVML_DEVICE_MIG_ENABLE};
}

}  // namespace

bool MigInfo::is_mig_device() const { return CUSPID_NVML(DeviceIsMigDeviceHandle).get(device) != 0; }
bool MigInfo::mode() const { return mig_modes(device).first; }
bool MigInfo::pending_mode() const { return mig_modes(device).second; }

void MigInfo::set_mode(bool enabled) const {
  const unsigned mode = enabled ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
  const nvmlReturn_t activation = CUSPID_NVML(DeviceSetMigMode).get(device, mode);
  nvml::check(activation);
}

unsigned MigInfo::device_count() const { return CUSPID_NVML(DeviceGetMaxMigDeviceCount).get(device); }

Device MigInfo::get_device_by_index(unsigned index) const {
  return Device(CUSPID_NVML(DeviceGetMigDeviceHandleByIndex).get(device, index));
}

std::vector<Device> MigInfo::get_all_devices() const {
  std::vector<Device> instances;
  for (unsigned index = 0, end = device_count(); index < end; ++index) {
    try {
      instances.push_back(get_device_by_index(index));
    } catch (const NvmlError& error) {
      if (error.code() != NVML_ERROR_NOT_FOUND) throw;  // The indices in use may have gaps.
    }
  }
  return instances;
}

Device MigInfo::parent() const {
  return Device(CUSPID_NVML(DeviceGetDeviceHandleFromMigDeviceHandle).get(device));
}

}  // namespace cuspid::system
