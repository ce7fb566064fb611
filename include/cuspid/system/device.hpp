#pragma once

#include "cuspid/device.hpp"
#include "cuspid/system/components.hpp"

namespace cuspid::system {

/// A GPU or a MIG instance as NVML sees it, whatever CUDA_VISIBLE_DEVICES says. What the board lacks throws
/// an NvmlError with the code `not_supported`.
class CUSPID_API Device {
 public:
  explicit Device(nvmlDevice_st* handle) noexcept : handle_(handle) {}
  /// NVML's indices are not CUDA's ordinals.
  static Device from_index(unsigned index);
  /// With or without its "GPU-" or "MIG-".
  static Device from_uuid(const std::string& uuid);
  static Device from_pci_bus_id(const std::string& bus_id);
  static Device from_cuda_device(const cuspid::Device& device) { return from_uuid(device.uuid()); }
  /// Throws std::runtime_error if CUDA does not show this GPU.
  [[nodiscard]] cuspid::Device to_cuda_device() const;

  static unsigned count();
  static std::vector<Device> all();
  static std::vector<Device> all_with_cpu_affinity(unsigned cpu);

  [[nodiscard]] nvmlDevice_st* native() const noexcept { return handle_; }
  bool operator==(const Device&) const = default;

  // What it is.
  [[nodiscard]] unsigned index() const;
  [[nodiscard]] std::string uuid() const;
  [[nodiscard]] std::string uuid_without_prefix() const;
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string brand() const;
  [[nodiscard]] std::string serial() const;
  [[nodiscard]] DeviceArch arch() const;
  [[nodiscard]] Version cuda_compute_capability() const;
  /// Its position on a baseboard of several GPUs.
  [[nodiscard]] unsigned module_id() const;
  /// The N of /dev/nvidiaN.
  [[nodiscard]] unsigned minor_number() const;
  /// Only MIG instances have them.
  [[nodiscard]] DeviceAttributes attributes() const;
  [[nodiscard]] std::optional<AddressingMode> addressing_mode() const;
  [[nodiscard]] bool is_c2c_enabled() const;
  [[nodiscard]] bool is_display_connected() const;
  [[nodiscard]] bool is_display_active() const;
  [[nodiscard]] bool is_persistence_mode_enabled() const;
  /// Keeps the driver loaded while no process uses the GPU. Needs root.
  void set_persistence_mode(bool enabled) const;

  // Where it sits.
  [[nodiscard]] PciInfo pci_info() const;
  [[nodiscard]] unsigned numa_node_id() const;
  /// The NUMA nodes, and the CPUs, that are nearest to it.
  [[nodiscard]] std::vector<unsigned> get_memory_affinity(AffinityScope scope = AffinityScope::node) const;
  [[nodiscard]] std::vector<unsigned> get_cpu_affinity(AffinityScope scope = AffinityScope::node) const;
  /// Binds the calling thread to those CPUs, and undoes that.
  void set_cpu_affinity() const;
  void clear_cpu_affinity() const;
  [[nodiscard]] std::vector<Device> get_topology_nearest_gpus(GpuTopologyLevel level) const;
  [[nodiscard]] unsigned get_nvlink_count() const;
  [[nodiscard]] NvlinkInfo get_nvlink(int link) const;
  [[nodiscard]] std::vector<NvlinkInfo> get_nvlinks() const;

  // How it is doing.
  [[nodiscard]] MemoryInfo memory_info() const;
  [[nodiscard]] BAR1MemoryInfo bar1_memory_info() const;
  [[nodiscard]] Utilization utilization() const;
  [[nodiscard]] std::vector<ProcessInfo> compute_running_processes() const;
  /// From 0, the fastest, to 15; unset if it is unknown.
  [[nodiscard]] std::optional<int> performance_state() const;
  [[nodiscard]] std::vector<int> supported_pstates() const;
  /// For the graphics engine, the memory, the video engine and the bus, and then unused entries.
  [[nodiscard]] std::vector<GpuDynamicPstatesUtilization> dynamic_pstates_info() const;
  /// Now, and by default.
  [[nodiscard]] std::pair<bool, bool> is_auto_boosted_clocks_enabled() const;
  [[nodiscard]] std::vector<ClocksEventReasons> current_clock_event_reasons() const;
  [[nodiscard]] std::vector<ClocksEventReasons> supported_clock_event_reasons() const;
  [[nodiscard]] std::vector<EventType> get_supported_event_types() const;
  [[nodiscard]] RepairStatus repair_status() const;
  [[nodiscard]] CoolerInfo cooler() const;
  [[nodiscard]] unsigned num_fans() const;
  /// A field that cannot be read fails only when its value() is asked for.
  [[nodiscard]] std::vector<FieldValue> get_field_values(const std::vector<FieldRequest>& fields) const;
  /// Resets counters.
  void clear_field_values(const std::vector<FieldRequest>& fields) const;

  [[nodiscard]] ClockInfo get_clock(ClockType type) const { return {handle_, type}; }
  [[nodiscard]] FanInfo get_fan(int fan = 0) const;
  [[nodiscard]] InforomInfo inforom() const { return {handle_}; }
  [[nodiscard]] MigInfo mig() const { return {handle_}; }
  [[nodiscard]] Temperature temperature() const { return {handle_}; }

 private:
  nvmlDevice_st* handle_;
};

CUSPID_API GpuTopologyLevel get_topology_common_ancestor(const Device& first, const Device& second);
CUSPID_API GpuP2PStatus get_p2p_status(const Device& first, const Device& second, GpuP2PCapsIndex ability);

}  // namespace cuspid::system
