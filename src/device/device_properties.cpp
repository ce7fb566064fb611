#include "cuspid/device_properties.hpp"

#include <array>
#include <climits>

#include "base/per_device.hpp"

namespace cuspid {
namespace {

constexpr int unread = INT_MIN;

struct AttributeCache {
  std::array<std::atomic<int>, CU_DEVICE_ATTRIBUTE_MAX> values;
  AttributeCache() {
    for (auto& value : values) value = unread;
  }
};

bool can_change(CUdevice_attribute id) {
  return id == CU_DEVICE_ATTRIBUTE_CLOCK_RATE || id == CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE ||
         id == CU_DEVICE_ATTRIBUTE_COMPUTE_MODE || id == CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT ||
         id == CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO;
}

int read_attribute(CUdevice_attribute id, int device) {
  int value = 0;
  const CUresult status = CUSPID_CU_STATUS(cuDeviceGetAttribute, &value, id, device);
  if (status == CUDA_ERROR_INVALID_VALUE) {  // The attribute is newer than the driver.
    if (id == CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT) return 1;
    return id == CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID ? -1 : 0;
  }
  detail::check(status, "cuDeviceGetAttribute");
  return value;
}

}  // namespace

int DeviceProperties::attribute(int id) const {
  if (id <= 0 || id >= CU_DEVICE_ATTRIBUTE_MAX) return 0;
  const auto attribute = static_cast<CUdevice_attribute>(id);
  if (can_change(attribute)) return read_attribute(attribute, ordinal_);
  static auto& caches = *new detail::PerDevice<AttributeCache>;
  std::atomic<int>& cached = caches.get(ordinal_, [] { return AttributeCache(); }).values[id];
  if (cached.load(std::memory_order_relaxed) == unread) cached = read_attribute(attribute, ordinal_);
  return cached.load(std::memory_order_relaxed);
}

}  // namespace cuspid
