#include "system/nvml.hpp"

namespace cuspid::system {

std::string InforomInfo::get_version(InforomObject object) const {
  return CUSPID_NVML(DeviceGetInforomVersion).text(device, static_cast<nvmlInforomObject_t>(object));
}

std::string InforomInfo::image_version() const {
  return CUSPID_NVML(DeviceGetInforomImageVersion).text(device);
}
std::string InforomInfo::board_part_number() const {
  return CUSPID_NVML(DeviceGetBoardPartNumber).text(device);
}
unsigned InforomInfo::configuration_checksum() const {
  return CUSPID_NVML(DeviceGetInforomConfigurationChecksum).get(device);
}

std::pair<std::uint64_t, std::uint64_t> InforomInfo::bbx_flush_time() const {
  unsigned long long start = 0;
  unsigned long duration = 0;
  CUSPID_NVML(DeviceGetLastBBXFlushTime)(device, &start, &duration);
  return {start, duration};
}

void InforomInfo::validate() const { CUSPID_NVML(DeviceValidateInforom)(device); }

}  // namespace cuspid::system
