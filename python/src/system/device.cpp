#include "device/device.hpp"

#include "system/area.hpp"

namespace cuspid::python {
namespace {

using Gpu = system::Device;

void find_gpu(Gpu* self, nb::handle index, nb::handle uuid, nb::handle pci_bus_id) {
  if (int{index.is_none()} + int{uuid.is_none()} + int{pci_bus_id.is_none()} != 2)
    throw std::invalid_argument("a system.Device needs exactly one of index, uuid and pci_bus_id");
  new (self) Gpu(!index.is_none()  ? Gpu::from_index(narrow_argument<unsigned>(index, "index"))
                 : !uuid.is_none() ? Gpu::from_uuid(text_argument(uuid, "uuid"))
                                   : Gpu::from_pci_bus_id(text_argument(pci_bus_id, "pci_bus_id")));
}

nb::object arch_object(const Gpu& self) {
  static constinit Imported type("cuspid.core.system.typing", "DeviceArch");
  using enum system::DeviceArch;
  const system::DeviceArch arch = self.arch();
  return (*type)(static_cast<unsigned>(arch >= kepler && arch <= blackwell ? arch : unknown));
}

std::vector<system::FieldRequest> fields_argument(nb::handle field_ids) {
  std::vector<system::FieldRequest> fields;
  for (const nb::handle field : field_ids) {
    if (!nb::isinstance<nb::tuple>(field)) {
      fields.push_back({narrow_argument<unsigned>(field, "a field id")});
    } else if (nb::len(field) == 2) {
      fields.push_back({narrow_argument<unsigned>(field[0], "a field id"),
                        narrow_argument<unsigned>(field[1], "a scope id")});
    } else {
      fail<std::invalid_argument>("a field is an id or a tuple (id, scope), got ", repr_of(field));
    }
  }
  return fields;
}

void def_identity(nb::class_<Gpu>& type) {
  type.def_prop_ro("index", &Gpu::index, "NVML's index, which is not CUDA's ordinal.")
      .def_prop_ro("uuid", &Gpu::uuid)
      .def_prop_ro("uuid_without_prefix", &Gpu::uuid_without_prefix)
      .def_prop_ro("name", &Gpu::name)
      .def_prop_ro("brand", &Gpu::brand)
      .def_prop_ro("serial", &Gpu::serial)
      .def_prop_ro("arch", &arch_object)
      .def_prop_ro("cuda_compute_capability",
                   [](const Gpu& self) {
                     const auto [major, minor] = self.cuda_compute_capability();
                     return std::pair(major, minor);
                   })
      .def_prop_ro("module_id", &Gpu::module_id, "Its position on a baseboard of several GPUs.")
      .def_prop_ro("minor_number", &Gpu::minor_number, "The N of /dev/nvidiaN.")
      .def_prop_ro("attributes", &Gpu::attributes, "Only MIG instances have them.")
      .def_prop_ro("addressing_mode", enum_getter(&Gpu::addressing_mode))
      .def_prop_ro("is_c2c_enabled", &Gpu::is_c2c_enabled)
      .def_prop_ro("is_display_connected", &Gpu::is_display_connected)
      .def_prop_ro("is_display_active", &Gpu::is_display_active)
      .def_prop_rw("is_persistence_mode_enabled", &Gpu::is_persistence_mode_enabled,
                   switch_setter(&Gpu::set_persistence_mode),
                   "Whether the driver stays loaded while no process uses the GPU. Setting it needs root.")
      .def_prop_ro("inforom", &Gpu::inforom)
      .def_prop_ro("mig", &Gpu::mig);
}

void def_topology(nb::class_<Gpu>& type) {
  const auto affinity = [](auto method) {
    return [method](const Gpu& self, nb::handle scope) {
      return (self.*method)(enum_argument<system::AffinityScope>(scope, "scope"));
    };
  };
  type.def_prop_ro("pci_info", &Gpu::pci_info)
      .def_prop_ro("pci_bus_id", [](const Gpu& self) { return self.pci_info().bus_id; })
      .def_prop_ro("numa_node_id", &Gpu::numa_node_id)
      .def("get_memory_affinity", affinity(&Gpu::get_memory_affinity), "scope"_a = "node",
           "The nearest NUMA nodes.")
      .def("get_cpu_affinity", affinity(&Gpu::get_cpu_affinity), "scope"_a = "node", "The nearest CPUs.")
      .def("set_cpu_affinity", &Gpu::set_cpu_affinity, "Bind the calling thread to the nearest CPUs.")
      .def("clear_cpu_affinity", &Gpu::clear_cpu_affinity, "Let the calling thread run on any CPU.")
      .def(
          "get_topology_nearest_gpus",
          [](const Gpu& self, nb::handle level) {
            return iterate(
                self.get_topology_nearest_gpus(enum_argument<system::GpuTopologyLevel>(level, "level")));
          },
          "level"_a)
      .def("get_nvlink_count", &Gpu::get_nvlink_count)
      .def("get_nvlink", &Gpu::get_nvlink, "link"_a)
      .def("get_nvlinks", [](const Gpu& self) { return iterate(self.get_nvlinks()); });
}

void def_activity(nb::class_<Gpu>& type) {
  type.def_prop_ro("memory_info", &Gpu::memory_info)
      .def_prop_ro("bar1_memory_info", &Gpu::bar1_memory_info)
      .def_prop_ro("utilization", &Gpu::utilization)
      .def_prop_ro("compute_running_processes", &Gpu::compute_running_processes)
      .def_prop_ro("performance_state", &Gpu::performance_state,
                   "From 0, the fastest, to 15; None if unknown.")
      .def_prop_ro("supported_pstates", &Gpu::supported_pstates)
      .def_prop_ro("dynamic_pstates_info", &Gpu::dynamic_pstates_info,
                   "The load of the graphics engine, the memory, the video engine and the bus.")
      .def_prop_ro("is_auto_boosted_clocks_enabled", &Gpu::is_auto_boosted_clocks_enabled,
                   "Now, and by default.")
      .def_prop_ro("current_clock_event_reasons", enum_getter(&Gpu::current_clock_event_reasons))
      .def_prop_ro("supported_clock_event_reasons", enum_getter(&Gpu::supported_clock_event_reasons))
      .def(
          "get_clock",
          [](const Gpu& self, nb::handle clock) {
            return self.get_clock(enum_argument<system::ClockType>(clock, "clock_type"));
          },
          "clock_type"_a)
      .def_prop_ro("repair_status", &Gpu::repair_status)
      .def_prop_ro("temperature", &Gpu::temperature)
      .def_prop_ro("cooler", &Gpu::cooler)
      .def_prop_ro("num_fans", &Gpu::num_fans)
      .def("get_fan", &Gpu::get_fan, "fan"_a = 0)
      .def(
          "get_field_values",
          [](const Gpu& self, nb::handle field_ids) {
            static constinit Imported values(records_module, "FieldValues");
            return (*values)(self.get_field_values(fields_argument(field_ids)));
          },
          "field_ids"_a, "Read fields, each named by a FieldId or by (FieldId, scope).")
      .def(
          "clear_field_values",
          [](const Gpu& self, nb::handle field_ids) { self.clear_field_values(fields_argument(field_ids)); },
          "field_ids"_a, "Reset counters.");
}

}  // namespace

void bind_system_device(nb::module_& m) {
  auto type =
      bind_class<Gpu>(m, system_module, "Device",
                      "A GPU or MIG instance as NVML sees it. What it lacks raises NotSupportedError.");
  type.def("__init__", &find_gpu, nb::kw_only(), "index"_a = nb::none(), "uuid"_a = nb::none(),
           "pci_bus_id"_a = nb::none())
      .def_static("get_device_count", &Gpu::count)
      .def_static("get_all_devices", [] { return iterate(Gpu::all()); })
      .def_static(
          "get_all_devices_with_cpu_affinity",
          [](unsigned cpu) { return iterate(Gpu::all_with_cpu_affinity(cpu)); }, "cpu_index"_a)
      .def(
          "to_cuda_device",
          [](const Gpu& self) { return device_object(unlocked([&] { return self.to_cuda_device(); })); },
          "The same GPU as CUDA sees it.")
      .def(
          "__eq__", [](const Gpu& a, const Gpu& b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](const Gpu& self) { return address(self.native()); });
  def_identity(type);
  def_topology(type);
  def_activity(type);

  m.def(
       "get_topology_common_ancestor",
       [](const Gpu& first, const Gpu& second) {
         return enum_object(get_topology_common_ancestor(first, second));
       },
       "device1"_a, "device2"_a, "What two GPUs have to cross to reach each other.")
      .def(
          "get_p2p_status",
          [](const Gpu& first, const Gpu& second, nb::handle index) {
            return enum_object(
                get_p2p_status(first, second, enum_argument<system::GpuP2PCapsIndex>(index, "index")));
          },
          "device1"_a, "device2"_a, "index"_a, "Whether one GPU can do `index` with the other, or why not.");
}

}  // namespace cuspid::python
