// Where a device sits: its bus, its links, and the CPUs and GPUs near it.

#include "system/nvml.hpp"

namespace cuspid::system {
namespace {

std::vector<Device> to_devices(const std::vector<nvmlDevice_t>& handles) {
  return std::vector<Device>(handles.begin(), handles.end());
}

template <class Query>
std::vector<unsigned> read_affinity(Query& query, nvmlDevice_t device, AffinityScope scope) {
  std::array<unsigned long, 128> words{};  // Linux supports up to 8192 CPUs.
  query(device, words.size(), words.data(), static_cast<nvmlAffinityScope_t>(scope));
  std::vector<unsigned> members;
  for (unsigned bit = 0; bit < 64 * words.size(); ++bit) {
    if ((words[bit / 64] >> bit % 64 & 1) != 0) members.push_back(bit);
  }
  return members;
}

}  // namespace

PciInfo Device::pci_info() const {
  const auto pci = CUSPID_NVML(DeviceGetPciInfoExt).fill(handle_, nvmlPciInfoExt_t{nvmlPciInfoExt_v1});
  return {handle_,
          pci.busId,
          pci.domain,
          pci.bus,
          pci.device,
          pci.pciDeviceId & 0xffff,
          pci.pciDeviceId >> 16,
          pci.pciSubSystemId,
          pci.baseClass,
          pci.subClass};
}

unsigned PciInfo::link_generation() const { return CUSPID_NVML(DeviceGetMaxPcieLinkGeneration).get(gpu); }
unsigned PciInfo::max_link_generation() const {
  return CUSPID_NVML(DeviceGetGpuMaxPcieLinkGeneration).get(gpu);
}
unsigned PciInfo::max_link_width() const { return CUSPID_NVML(DeviceGetMaxPcieLinkWidth).get(gpu); }
unsigned PciInfo::current_link_generation() const {
  return CUSPID_NVML(DeviceGetCurrPcieLinkGeneration).get(gpu);
}
unsigned PciInfo::current_link_width() const { return CUSPID_NVML(DeviceGetCurrPcieLinkWidth).get(gpu); }
unsigned PciInfo::replay_counter() const { return CUSPID_NVML(DeviceGetPcieReplayCounter).get(gpu); }
unsigned PciInfo::rx_throughput() const {
  return CUSPID_NVML(DeviceGetPcieThroughput).get(gpu, NVML_PCIE_UTIL_RX_BYTES);
}
unsigned PciInfo::tx_throughput() const {
  return CUSPID_NVML(DeviceGetPcieThroughput).get(gpu, NVML_PCIE_UTIL_TX_BYTES);
}

unsigned Device::numa_node_id() const { return CUSPID_NVML(DeviceGetNumaNodeId).get(handle_); }

std::vector<unsigned> Device::get_memory_affinity(AffinityScope scope) const {
  return read_affinity(CUSPID_NVML(DeviceGetMemoryAffinity), handle_, scope);
}

std::vector<unsigned> Device::get_cpu_affinity(AffinityScope scope) const {
  return read_affinity(CUSPID_NVML(DeviceGetCpuAffinityWithinScope), handle_, scope);
}

void Device::set_cpu_affinity() const { CUSPID_NVML(DeviceSetCpuAffinity)(handle_); }
void Device::clear_cpu_affinity() const { CUSPID_NVML(DeviceClearCpuAffinity)(handle_); }

std::vector<Device> Device::all_with_cpu_affinity(unsigned cpu) {
  return to_devices(CUSPID_NVML(SystemGetTopologyGpuSet).list<nvmlDevice_t>(cpu));
}

std::vector<Device> Device::get_topology_nearest_gpus(GpuTopologyLevel level) const {
  return to_devices(CUSPID_NVML(DeviceGetTopologyNearestGpus)
                        .list<nvmlDevice_t>(handle_, static_cast<nvmlGpuTopologyLevel_t>(level)));
}

GpuTopologyLevel get_topology_common_ancestor(const Device& first, const Device& second) {
  return GpuTopologyLevel{CUSPID_NVML(DeviceGetTopologyCommonAncestor).get(first.native(), second.native())};
}

GpuP2PStatus get_p2p_status(const Device& first, const Device& second, GpuP2PCapsIndex ability) {
  return GpuP2PStatus{CUSPID_NVML(DeviceGetP2PStatus)
                          .get(first.native(), second.native(), static_cast<nvmlGpuP2PCapsIndex_t>(ability))};
}

const unsigned NvlinkInfo::max_links = NVML_NVLINK_MAX_LINKS;

unsigned Device::get_nvlink_count() const {
  return std::visit([](auto count) { return static_cast<unsigned>(count); },
                    get_field_values({{NVML_FI_DEV_NVLINK_LINK_COUNT}}).front().value());
}

NvlinkInfo Device::get_nvlink(int link) const {
  if (const unsigned count = get_nvlink_count(); static_cast<unsigned>(link) >= count)
    fail<std::invalid_argument>("link index ", link, " is out of range [0, ", count, ')');
  return {handle_, static_cast<unsigned>(link)};
}

std::vector<NvlinkInfo> Device::get_nvlinks() const {
  std::vector<NvlinkInfo> links;
  for (unsigned link = 0, end = get_nvlink_count(); link < end; ++link) links.push_back({handle_, link});
  return links;
}

Version NvlinkInfo::version() const {
  // In the order of nvmlNvlinkVersion_t, from 1.
  static constexpr std::array<Version, 8> versions{
      {{1, 0}, {2, 0}, {2, 2}, {3, 0}, {3, 1}, {4, 0}, {5, 0}, {6, 0}}};
  const unsigned code = CUSPID_NVML(DeviceGetNvLinkVersion).get(device, link);
  if (code - 1 >= versions.size())
    fail<std::runtime_error>("NvLink ", link, " reports the unknown version ", code);
  return versions[code - 1];
}

bool NvlinkInfo::state() const { return CUSPID_NVML(DeviceGetNvLinkState).get(device, link) != 0; }

}  // namespace cuspid::system
