// Temperatures, coolers and fans.

#include <algorithm>
#include <span>

#include "system/nvml.hpp"

namespace cuspid::system {

int Temperature::get_sensor() const {
  return CUSPID_NVML(DeviceGetTemperatureV)
      .fill(device, nvmlTemperature_t{nvmlTemperature_v1, NVML_TEMPERATURE_GPU})
      .temperature;
}

unsigned Temperature::get_threshold(TemperatureThresholds threshold) const {
  if (threshold <= TemperatureThresholds::gpu_max && Device(device).arch() >= DeviceArch::ada) {
    native::warn(
        native::Warning::deprecation,
        "this temperature threshold is deprecated from Ada on; read the DEV_TEMPERATURE_*_TLIMIT fields "
        "with get_field_values");
  }
  return CUSPID_NVML(DeviceGetTemperatureThreshold)
      .get(device, static_cast<nvmlTemperatureThresholds_t>(threshold));
}

int Temperature::margin() const {
  return CUSPID_NVML(DeviceGetMarginTemperature)
      .fill(device, nvmlMarginTemperature_t{nvmlMarginTemperature_v1})
      .marginTemperature;
}

std::vector<ThermalSensor> Temperature::get_thermal_settings(ThermalTarget sensor) const {
  const auto settings = CUSPID_NVML(DeviceGetThermalSettings).get(device, static_cast<unsigned>(sensor));
  std::vector<ThermalSensor> sensors;
  for (const auto& one :
       std::span(settings.sensor, std::min<unsigned>(settings.count, NVML_MAX_THERMAL_SENSORS_PER_GPU))) {
    sensors.push_back({ThermalController{one.controller}, one.defaultMinTemp, one.defaultMaxTemp,
                       one.currentTemp, ThermalTarget{one.target}});
  }
  return sensors;
}

CoolerInfo Device::cooler() const {
  const auto cooler = CUSPID_NVML(DeviceGetCoolerInfo).fill(handle_, nvmlCoolerInfo_t{nvmlCoolerInfo_v1});
  CoolerInfo info{.target = nvml::split_flags<CoolerTarget>(cooler.target)};
  if (cooler.signalType != NVML_THERMAL_COOLER_SIGNAL_NONE)
    info.signal_type = CoolerControl{cooler.signalType};
  return info;
}

unsigned Device::num_fans() const { return CUSPID_NVML(DeviceGetNumFans).get(handle_); }

FanInfo Device::get_fan(int fan) const {
  if (const unsigned count = num_fans(); static_cast<unsigned>(fan) >= count)
    fail<std::invalid_argument>("fan index ", fan, " is out of range [0, ", count, ')');
  return {handle_, static_cast<unsigned>(fan)};
}

unsigned FanInfo::speed() const { return CUSPID_NVML(DeviceGetFanSpeed_v2).get(device, fan); }
unsigned FanInfo::target_speed() const { return CUSPID_NVML(DeviceGetTargetFanSpeed).get(device, fan); }

unsigned FanInfo::speed_rpm() const {
  return CUSPID_NVML(DeviceGetFanSpeedRPM).fill(device, nvmlFanSpeedInfo_t{nvmlFanSpeedInfo_v1, fan}).speed;
}

std::pair<unsigned, unsigned> FanInfo::min_max_speed() const {
  std::pair<unsigned, unsigned> range;
  CUSPID_NVML(DeviceGetMinMaxFanSpeed)(device, &range.first, &range.second);
  return range;
}

FanControlPolicy FanInfo::control_policy() const {
  return FanControlPolicy{CUSPID_NVML(DeviceGetFanControlPolicy_v2).get(device, fan)};
}

void FanInfo::set_speed(unsigned percent) const { CUSPID_NVML(DeviceSetFanSpeed_v2)(device, fan, percent); }
void FanInfo::set_default_speed() const { CUSPID_NVML(DeviceSetDefaultFanSpeed_v2)(device, fan); }

}  // namespace cuspid::system
