#include "system/area.hpp"

#include "device/device.hpp"

namespace cuspid::python {
namespace {

void translate_nvml_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const system::NvmlError& error) {
    static constinit Imported check_status("cuspid.bindings.nvml", "check_status");
    Py_XDECREF(
        PyObject_CallFunction((*check_status).ptr(), "i", error.code()));  // It leaves its error pending.
  }
}

void bind_system_functions(nb::module_& m) {
  m.def(
       "get_user_mode_driver_version",
       [] {
         const auto [major, minor] = system::get_user_mode_driver_version();
         return std::pair(major, minor);
       },
       "The newest CUDA version that the driver supports, as (major, minor).")
      .def(
          "get_kernel_mode_driver_version",
          [] { return nb::tuple(nb::cast(system::get_kernel_mode_driver_version())); },
          "The driver's own version, such as (580, 65, 6).")
      .def("get_nvml_version", [] { return nb::tuple(nb::cast(system::get_nvml_version())); })
      .def("get_driver_branch", &system::get_driver_branch)
      .def("get_num_devices", &system::Device::count,
           "How many GPUs NVML sees, whatever CUDA_VISIBLE_DEVICES says.")
      .def(
          "get_process_name",
          [](nb::handle pid) {
            const std::string path = system::get_process_name(narrow_argument<unsigned>(pid, "pid"));
            return nb::steal(PyUnicode_DecodeFSDefault(path.c_str()));
          },
          "pid"_a);
}

// It has a module of its own, as several of its names are also those of cuspid.core.
const LazyArea system_area("system", [](nb::module_& core) {
  nb::register_exception_translator(translate_nvml_error);
  nb::module_ m = core.def_submodule("system");
  bind_system_functions(m);
  bind_system_records(m);
  bind_system_components(m);
  bind_system_device(m);
  bind_system_events(m);
});

const StartupMembers system_members([](nb::module_&) {
  extend_class<ThreadDevice>().def(
      "to_system_device",
      [](const ThreadDevice& self) {
        static constinit Imported type(system_module, "Device");
        return (*type)("uuid"_a = self.device.uuid());
      },
      "The same GPU as NVML sees it.");
});

}  // namespace
}  // namespace cuspid::python
