#include "cuspid/native/host_runtime.hpp"
#include "system/area.hpp"

namespace cuspid::python {
namespace {

using namespace cuspid::system;

void bind_clock(nb::module_& m) {
  bind_class<ClockInfo>(m, system_module, "ClockInfo",
                        "One clock domain. A pstate runs from 0, the fastest, to 15.")
      .def(
          "get_current_mhz",
          [](const ClockInfo& self, nb::handle id) {
            return self.get_current_mhz(enum_argument<ClockId>(id, "clock_id"));
          },
          "clock_id"_a = "current")
      .def("get_max_mhz", &ClockInfo::get_max_mhz)
      .def("get_max_customer_boost_mhz", &ClockInfo::get_max_customer_boost_mhz)
      .def("get_min_max_clock_of_pstate_mhz", &ClockInfo::get_min_max_clock_of_pstate_mhz, "pstate"_a)
      .def("get_offsets", &ClockInfo::get_offsets, "pstate"_a);
}

void bind_cooling(nb::module_& m) {
  bind_class<FanInfo>(m, system_module, "FanInfo", "One fan. Speeds are in percent of its nominal maximum.")
      .def_prop_rw(
          "speed", &FanInfo::speed,
          [](const FanInfo& self, nb::handle speed) {
            self.set_speed(narrow_argument<unsigned>(speed, "speed"));
          },
          "Setting it ends automatic control, which can let the GPU overheat, and needs root.")
      .def_prop_ro("speed_rpm", &FanInfo::speed_rpm)
      .def_prop_ro("target_speed", &FanInfo::target_speed)
      .def_prop_ro("min_max_speed", &FanInfo::min_max_speed)
      .def_prop_ro("control_policy", enum_getter(&FanInfo::control_policy))
      .def("set_default_speed", &FanInfo::set_default_speed, "Hand the fan back to automatic control.");
  bind_class<Temperature>(m, system_module, "Temperature", "A GPU's temperatures, in degrees Celsius.")
      .def("get_sensor", &Temperature::get_sensor, "That of the die.")
      .def(
          "get_threshold",
          [](const Temperature& self, nb::handle type) {
            return self.get_threshold(enum_argument<TemperatureThresholds>(type, "threshold_type"));
          },
          "threshold_type"_a)
      .def_prop_ro("margin", &Temperature::margin, "How far it is below the nearest slowdown.")
      .def(
          "get_thermal_settings",
          [](const Temperature& self, nb::handle sensor) {
            return self.get_thermal_settings(enum_argument<ThermalTarget>(sensor, "sensor_index"));
          },
          "sensor_index"_a);
}

void bind_inforom(nb::module_& m) {
  bind_class<InforomInfo>(m, system_module, "InforomInfo", "A board's persistent store.")
      .def(
          "get_version",
          [](const InforomInfo& self, nb::handle part) {
            return self.get_version(enum_argument<InforomObject>(part, "inforom"));
          },
          "inforom"_a)
      .def_prop_ro("image_version", &InforomInfo::image_version)
      .def_prop_ro("configuration_checksum", &InforomInfo::configuration_checksum)
      .def_prop_ro("board_part_number", &InforomInfo::board_part_number)
      .def_prop_ro("bbx_flush_time", &InforomInfo::bbx_flush_time,
                   "When the black box was last written, and for how many microseconds.")
      .def("validate", &InforomInfo::validate, "Raise CorruptedInforomError if it is corrupt.");
}

void bind_mig(nb::module_& m) {
  bind_class<MigInfo>(m, system_module, "MigInfo", "How a GPU is divided into instances.")
      .def_prop_ro("is_mig_device", &MigInfo::is_mig_device)
      .def_prop_rw("mode", &MigInfo::mode, switch_setter(&MigInfo::set_mode),
                   "Setting it may reset the GPU, and needs root.")
      .def_prop_ro("pending_mode", &MigInfo::pending_mode, "What the mode will be after the next reset.")
      .def_prop_ro("device_count", &MigInfo::device_count, "How many instances there can be.")
      .def_prop_ro("parent", &MigInfo::parent, "The whole GPU, for an instance.")
      .def("get_device_by_index", &MigInfo::get_device_by_index, "index"_a)
      .def(
          "get_all_devices", [](const MigInfo& self) { return iterate(self.get_all_devices()); },
          "The instances that exist.");
}

void bind_links(nb::module_& m) {
  bind_class<NvlinkInfo>(m, system_module, "NvlinkInfo", "One NVLink.")
      .def_prop_ro("version",
                   [](const NvlinkInfo& self) {
                     const auto [major, minor] = self.version();
                     return std::pair(major, minor);
                   })
      .def_prop_ro("state", &NvlinkInfo::state, "Whether the link is up.")
      .def_prop_ro_static("max_links", [](nb::handle) {
        native::warn(native::Warning::deprecation,
                     "NvlinkInfo.max_links is deprecated; use Device.get_nvlink_count");
        return NvlinkInfo::max_links;
      });
  bind_class<PciInfo>(m, system_module, "PciInfo", "A GPU's place on the PCI bus, and its link.")
      .def_ro("bus_id", &PciInfo::bus_id)
      .def_ro("domain", &PciInfo::domain)
      .def_ro("bus", &PciInfo::bus)
      .def_ro("device", &PciInfo::device)
      .def_ro("vendor_id", &PciInfo::vendor_id)
      .def_ro("device_id", &PciInfo::device_id)
      .def_ro("subsystem_id", &PciInfo::subsystem_id)
      .def_ro("base_class", &PciInfo::base_class)
      .def_ro("sub_class", &PciInfo::sub_class)
      .def_prop_ro("link_generation", &PciInfo::link_generation,
                   "The newest that the GPU and this machine share.")
      .def_prop_ro("max_link_generation", &PciInfo::max_link_generation, "The newest that the GPU supports.")
      .def_prop_ro("max_link_width", &PciInfo::max_link_width)
      .def_prop_ro("current_link_generation", &PciInfo::current_link_generation)
      .def_prop_ro("current_link_width", &PciInfo::current_link_width)
      .def_prop_ro("rx_throughput", &PciInfo::rx_throughput, "In KB/s, measured over 20 ms.")
      .def_prop_ro("tx_throughput", &PciInfo::tx_throughput, "In KB/s, measured over 20 ms.")
      .def_prop_ro("replay_counter", &PciInfo::replay_counter);
}

}  // namespace

void bind_system_components(nb::module_& m) {
  bind_clock(m);
  bind_cooling(m);
  bind_inforom(m);
  bind_mig(m);
  bind_links(m);
}

}  // namespace cuspid::python
