#pragma once

// What NVML reports at one moment.

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "cuspid/export.hpp"
#include "cuspid/system/enums.hpp"

namespace cuspid::system {

/// The window through which other devices reach the GPU's memory, in bytes.
struct BAR1MemoryInfo {
  std::uint64_t free;
  std::uint64_t total;
  std::uint64_t used;
};

/// In bytes.
struct MemoryInfo {
  std::uint64_t free;
  std::uint64_t total;
  std::uint64_t used;
  std::uint64_t reserved;  ///< By the driver and the firmware.
};

/// The percentage of the last sampling period in which a kernel ran, and in which memory was accessed.
struct Utilization {
  unsigned gpu;
  unsigned memory;
};

/// The share of a GPU that a MIG device has.
struct DeviceAttributes {
  unsigned multiprocessor_count;
  unsigned shared_copy_engine_count;
  unsigned shared_decoder_count;
  unsigned shared_encoder_count;
  unsigned shared_jpeg_count;
  unsigned shared_ofa_count;
  unsigned gpu_instance_slice_count;
  unsigned compute_instance_slice_count;
  std::uint64_t memory_size_mb;
};

struct ClockOffsets {
  int clock_offset_mhz;
  int min_offset_mhz;
  int max_offset_mhz;
};

struct CoolerInfo {
  std::optional<CoolerControl> signal_type;
  std::vector<CoolerTarget> target;
};

/// The load of one part of the GPU, and the loads at which it changes its performance state, in percent.
struct GpuDynamicPstatesUtilization {
  bool is_present;
  unsigned percentage;
  unsigned inc_threshold;
  unsigned dec_threshold;
};

struct ProcessInfo {
  unsigned pid;
  std::uint64_t used_gpu_memory;            ///< In bytes.
  std::optional<unsigned> gpu_instance_id;  ///< This and the next are unset without MIG.
  std::optional<unsigned> compute_instance_id;
};

struct RepairStatus {
  bool channel_repair_pending;
  bool tpc_repair_pending;
};

/// In degrees Celsius.
struct ThermalSensor {
  ThermalController controller;
  int default_min_temp;
  int default_max_temp;
  int current_temp;
  ThermalTarget target;
};

/// One of the NVML_FI_ constants, and for a field that has several values, which one: a link, for example.
struct FieldRequest {
  unsigned field_id;
  unsigned scope_id = 0;
};

struct CUSPID_API FieldValue {
  using Number = std::variant<std::int64_t, std::uint64_t, double>;

  unsigned field_id;
  unsigned scope_id;
  std::int64_t timestamp;  ///< In microseconds since 1970.
  std::int64_t latency_usec;
  int status;  ///< The nvmlReturn_t of this field.
  Number number;

  /// `number`; throws NvmlError if the field could not be read.
  [[nodiscard]] Number value() const;
};

}  // namespace cuspid::system
