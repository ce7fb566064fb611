#pragma once

// The parts of a system::Device. Every method asks NVML anew.

#include <string>
#include <utility>

#include "cuspid/system/records.hpp"
#include "cuspid/version.hpp"

struct nvmlDevice_st;

namespace cuspid::system {

class Device;

/// One clock domain, in MHz. A `pstate` runs from 0, the fastest, to 15.
struct CUSPID_API ClockInfo {
  nvmlDevice_st* device;
  ClockType type;

  [[nodiscard]] unsigned get_current_mhz(ClockId clock_id = ClockId::current) const;
  [[nodiscard]] unsigned get_max_mhz() const;
  [[nodiscard]] unsigned get_max_customer_boost_mhz() const;
  [[nodiscard]] std::pair<unsigned, unsigned> get_min_max_clock_of_pstate_mhz(int pstate) const;
  [[nodiscard]] ClockOffsets get_offsets(int pstate) const;
};

/// Speeds are in percent of the fan's nominal maximum.
struct CUSPID_API FanInfo {
  nvmlDevice_st* device;
  unsigned fan;

  [[nodiscard]] unsigned speed() const;
  [[nodiscard]] unsigned speed_rpm() const;
  [[nodiscard]] unsigned target_speed() const;
  [[nodiscard]] std::pair<unsigned, unsigned> min_max_speed() const;
  [[nodiscard]] FanControlPolicy control_policy() const;

  /// Takes the fan out of automatic control, which can let the GPU overheat. Needs root.
  void set_speed(unsigned percent) const;
  /// Hands it back to automatic control.
  void set_default_speed() const;
};

/// The board's persistent store.
struct CUSPID_API InforomInfo {
  nvmlDevice_st* device;

  [[nodiscard]] std::string get_version(InforomObject object) const;
  [[nodiscard]] std::string image_version() const;
  [[nodiscard]] unsigned configuration_checksum() const;
  [[nodiscard]] std::string board_part_number() const;
  /// When the black box was last written, in seconds since 1970, and for how many microseconds.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> bbx_flush_time() const;
  /// Throws NvmlError if it is corrupt.
  void validate() const;
};

/// How a GPU is divided into instances.
struct CUSPID_API MigInfo {
  nvmlDevice_st* device;

  [[nodiscard]] bool is_mig_device() const;
  [[nodiscard]] bool mode() const;
  /// What the mode will be after the next reset.
  [[nodiscard]] bool pending_mode() const;
  /// May reset the GPU. Throws NvmlError if the mode was stored but could not take effect. Needs root.
  void set_mode(bool enabled) const;

  /// How many instances there can be.
  [[nodiscard]] unsigned device_count() const;
  [[nodiscard]] Device get_device_by_index(unsigned index) const;
  /// Those that exist.
  [[nodiscard]] std::vector<Device> get_all_devices() const;
  /// The whole GPU, for an instance.
  [[nodiscard]] Device parent() const;
};

struct CUSPID_API NvlinkInfo {
  /// The most links that NVML can describe; a device tells its own with get_nvlink_count().
  static const unsigned max_links;

  nvmlDevice_st* device;
  unsigned link;

  [[nodiscard]] Version version() const;
  /// Whether the link is up.
  [[nodiscard]] bool state() const;
};

struct CUSPID_API PciInfo {
  nvmlDevice_st* gpu;
  std::string bus_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned vendor_id;
  unsigned device_id;
  unsigned subsystem_id;
  unsigned base_class;
  unsigned sub_class;

  /// The newest generation that the GPU and this machine both support.
  [[nodiscard]] unsigned link_generation() const;
  /// The newest that the GPU supports.
  [[nodiscard]] unsigned max_link_generation() const;
  [[nodiscard]] unsigned max_link_width() const;
  [[nodiscard]] unsigned current_link_generation() const;
  [[nodiscard]] unsigned current_link_width() const;
  /// In KB/s, measured over the next 20 ms.
  [[nodiscard]] unsigned rx_throughput() const;
  [[nodiscard]] unsigned tx_throughput() const;
  [[nodiscard]] unsigned replay_counter() const;
};

/// In degrees Celsius.
struct CUSPID_API Temperature {
  nvmlDevice_st* device;

  /// Of the GPU's die.
  [[nodiscard]] int get_sensor() const;
  /// Warns for the first four thresholds from Ada on, where NVML has moved them to fields.
  [[nodiscard]] unsigned get_threshold(TemperatureThresholds threshold) const;
  /// How far it is below the nearest slowdown.
  [[nodiscard]] int margin() const;
  [[nodiscard]] std::vector<ThermalSensor> get_thermal_settings(ThermalTarget sensor) const;
};

}  // namespace cuspid::system
