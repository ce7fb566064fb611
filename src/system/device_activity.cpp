// What a device is doing: its memory, load, processes, performance states and clocks.

#include "system/nvml.hpp"

namespace cuspid::system {
namespace {

nvmlPstates_t checked_pstate(int pstate) {
  if (pstate < NVML_PSTATE_0 || pstate > NVML_PSTATE_15)
    fail<std::invalid_argument>("pstate must be in [0, 15], got ", pstate);
  return static_cast<nvmlPstates_t>(pstate);
}

nvmlClockType_t clock_code(ClockType type) { return static_cast<nvmlClockType_t>(type); }

}  // namespace

MemoryInfo Device::memory_info() const {
  const auto memory = CUSPID_NVML(DeviceGetMemoryInfo_v2).fill(handle_, nvmlMemory_v2_t{nvmlMemory_v2});
  return {memory.free, memory.total, memory.used, memory.reserved};
}

BAR1MemoryInfo Device::bar1_memory_info() const {
  const nvmlBAR1Memory_t memory = CUSPID_NVML(DeviceGetBAR1MemoryInfo).get(handle_);
  return {memory.bar1Free, memory.bar1Total, memory.bar1Used};
}

Utilization Device::utilization() const {
  const nvmlUtilization_t rates = CUSPID_NVML(DeviceGetUtilizationRates).get(handle_);
  return {rates.gpu, rates.memory};
}

std::vector<ProcessInfo> Device::compute_running_processes() const {
  std::vector<ProcessInfo> processes;
  for (const auto& process :
       CUSPID_NVML(DeviceGetComputeRunningProcesses_v3).list<nvmlProcessInfo_t>(handle_)) {
    processes.push_back({process.pid, process.usedGpuMemory, nvml::instance_id(process.gpuInstanceId),
                         nvml::instance_id(process.computeInstanceId)});
  }
  return processes;
}

RepairStatus Device::repair_status() const {
  const auto repairs =
      CUSPID_NVML(DeviceGetRepairStatus).fill(handle_, nvmlRepairStatus_t{nvmlRepairStatus_v1});
  return {repairs.bChannelRepairPending != 0, repairs.bTpcRepairPending != 0};
}

std::optional<int> Device::performance_state() const {
  const nvmlPstates_t state = CUSPID_NVML(DeviceGetPerformanceState).get(handle_);
  if (state == NVML_PSTATE_UNKNOWN) return std::nullopt;
  return state;
}

std::vector<int> Device::supported_pstates() const {
  std::array<nvmlPstates_t, NVML_MAX_GPU_PERF_PSTATES> states{};
  states.fill(NVML_PSTATE_UNKNOWN);
  CUSPID_NVML(DeviceGetSupportedPerformanceStates)(handle_, states.data(), sizeof states);
  std::vector<int> supported(states.begin(), states.end());
  std::erase(supported, NVML_PSTATE_UNKNOWN);
  return supported;
}

std::vector<GpuDynamicPstatesUtilization> Device::dynamic_pstates_info() const {
  const nvmlGpuDynamicPstatesInfo_t info = CUSPID_NVML(DeviceGetDynamicPstatesInfo).get(handle_);
  std::vector<GpuDynamicPstatesUtilization> parts;
  for (const auto& part : info.utilization)
    parts.push_back({part.bIsPresent != 0, part.percentage, part.incThreshold, part.decThreshold});
  return parts;
}

std::pair<bool, bool> Device::is_auto_boosted_clocks_enabled() const {
  nvmlEnableState_t now{};
  nvmlEnableState_t by_default{};
  CUSPID_NVML(DeviceGetAutoBoostedClocksEnabled)(handle_, &now, &by_default);
  return {now != 0, by_default != 0};
}

std::vector<ClocksEventReasons> Device::current_clock_event_reasons() const {
  return nvml::split_flags<ClocksEventReasons>(CUSPID_NVML(DeviceGetCurrentClocksEventReasons).get(handle_));
}

std::vector<ClocksEventReasons> Device::supported_clock_event_reasons() const {
  return nvml::split_flags<ClocksEventReasons>(
      CUSPID_NVML(DeviceGetSupportedClocksEventReasons).get(handle_));
}

unsigned ClockInfo::get_current_mhz(ClockId clock_id) const {
  return CUSPID_NVML(DeviceGetClock).get(device, clock_code(type), static_cast<nvmlClockId_t>(clock_id));
}

unsigned ClockInfo::get_max_mhz() const {
  return CUSPID_NVML(DeviceGetMaxClockInfo).get(device, clock_code(type));
}

unsigned ClockInfo::get_max_customer_boost_mhz() const {
  return CUSPID_NVML(DeviceGetMaxCustomerBoostClock).get(device, clock_code(type));
}

std::pair<unsigned, unsigned> ClockInfo::get_min_max_clock_of_pstate_mhz(int pstate) const {
  std::pair<unsigned, unsigned> range;
  CUSPID_NVML(DeviceGetMinMaxClockOfPState)(device, clock_code(type), checked_pstate(pstate), &range.first,
                                            &range.second);
  return range;
}

ClockOffsets ClockInfo::get_offsets(int pstate) const {
  const auto offsets =
      CUSPID_NVML(DeviceGetClockOffsets)
          .fill(device, nvmlClockOffset_t{nvmlClockOffset_v1, clock_code(type), checked_pstate(pstate)});
  return {offsets.clockOffsetMHz, offsets.minClockOffsetMHz, offsets.maxClockOffsetMHz};
}

}  // namespace cuspid::system
