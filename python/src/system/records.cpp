#include "system/area.hpp"

namespace cuspid::python {
namespace {

using namespace cuspid::system;

auto mig_field(std::optional<unsigned> ProcessInfo::* field) {
  return [field](const ProcessInfo& self) {
    if (!(self.*field)) throw NvmlError(NvmlError::not_supported, "the process is not on a MIG device");
    return *(self.*field);
  };
}

void bind_capacity_records(nb::module_& m) {
  bind_record<system::MemoryInfo>(m, "MemoryInfo", "A GPU's memory, in bytes.")
      .def_ro("free", &system::MemoryInfo::free)
      .def_ro("total", &system::MemoryInfo::total)
      .def_ro("used", &system::MemoryInfo::used)
      .def_ro("reserved", &system::MemoryInfo::reserved, "By the driver and the firmware.");
  bind_record<BAR1MemoryInfo>(m, "BAR1MemoryInfo",
                              "The window through which other devices reach a GPU, in bytes.")
      .def_ro("free", &BAR1MemoryInfo::free)
      .def_ro("total", &BAR1MemoryInfo::total)
      .def_ro("used", &BAR1MemoryInfo::used);
  bind_record<DeviceAttributes>(m, "DeviceAttributes", "The share of a GPU that a MIG device has.")
      .def_ro("multiprocessor_count", &DeviceAttributes::multiprocessor_count)
      .def_ro("shared_copy_engine_count", &DeviceAttributes::shared_copy_engine_count)
      .def_ro("shared_decoder_count", &DeviceAttributes::shared_decoder_count)
      .def_ro("shared_encoder_count", &DeviceAttributes::shared_encoder_count)
      .def_ro("shared_jpeg_count", &DeviceAttributes::shared_jpeg_count)
      .def_ro("shared_ofa_count", &DeviceAttributes::shared_ofa_count)
      .def_ro("gpu_instance_slice_count", &DeviceAttributes::gpu_instance_slice_count)
      .def_ro("compute_instance_slice_count", &DeviceAttributes::compute_instance_slice_count)
      .def_ro("memory_size_mb", &DeviceAttributes::memory_size_mb);
}

void bind_activity_records(nb::module_& m) {
  bind_record<Utilization>(m, "Utilization", "The percentage of the last sampling period that was busy.")
      .def_ro("gpu", &Utilization::gpu)
      .def_ro("memory", &Utilization::memory);
  bind_record<ProcessInfo>(m, "ProcessInfo", "A process that has a context on the GPU.")
      .def_ro("pid", &ProcessInfo::pid)
      .def_ro("used_gpu_memory", &ProcessInfo::used_gpu_memory, "In bytes.")
      .def_prop_ro("gpu_instance_id", mig_field(&ProcessInfo::gpu_instance_id))
      .def_prop_ro("compute_instance_id", mig_field(&ProcessInfo::compute_instance_id));
  bind_record<ClockOffsets>(m, "ClockOffsets", "How far a clock is shifted, and how far it can be.")
      .def_ro("clock_offset_mhz", &ClockOffsets::clock_offset_mhz)
      .def_ro("min_offset_mhz", &ClockOffsets::min_offset_mhz)
      .def_ro("max_offset_mhz", &ClockOffsets::max_offset_mhz);
  bind_record<GpuDynamicPstatesUtilization>(
      m, "GpuDynamicPstatesUtilization", "The load of one part of a GPU, and those that change its P-state.")
      .def_ro("is_present", &GpuDynamicPstatesUtilization::is_present)
      .def_ro("percentage", &GpuDynamicPstatesUtilization::percentage)
      .def_ro("inc_threshold", &GpuDynamicPstatesUtilization::inc_threshold)
      .def_ro("dec_threshold", &GpuDynamicPstatesUtilization::dec_threshold);
  bind_record<FieldValue>(m, "FieldValue", "One field, as it was read.")
      .def_prop_ro("field_id",
                   [](const FieldValue& self) {
                     static constinit Imported field_id(records_module, "field_id");
                     return (*field_id)(self.field_id);
                   })
      .def_ro("scope_id", &FieldValue::scope_id)
      .def_ro("timestamp", &FieldValue::timestamp, "In microseconds since 1970.")
      .def_ro("latency_usec", &FieldValue::latency_usec)
      .def_prop_ro("value", &FieldValue::value, "Raises the field's error, if it could not be read.");
}

void bind_health_records(nb::module_& m) {
  bind_record<RepairStatus>(m, "RepairStatus", "The repairs that wait for the next reset.")
      .def_ro("channel_repair_pending", &RepairStatus::channel_repair_pending)
      .def_ro("tpc_repair_pending", &RepairStatus::tpc_repair_pending);
  bind_record<CoolerInfo>(m, "CoolerInfo", "How a cooler is driven, and what it cools.")
      .def_prop_ro("signal_type", enum_getter(&CoolerInfo::signal_type))
      .def_prop_ro("target", enum_getter(&CoolerInfo::target));
  bind_record<ThermalSensor>(m, "ThermalSensor", "One sensor, in degrees Celsius.")
      .def_prop_ro("controller", enum_getter(&ThermalSensor::controller))
      .def_ro("default_min_temp", &ThermalSensor::default_min_temp)
      .def_ro("default_max_temp", &ThermalSensor::default_max_temp)
      .def_ro("current_temp", &ThermalSensor::current_temp)
      .def_prop_ro("target", enum_getter(&ThermalSensor::target));
}

}  // namespace

void bind_system_records(nb::module_& m) {
  bind_capacity_records(m);
  bind_activity_records(m);
  bind_health_records(m);
}

}  // namespace cuspid::python
