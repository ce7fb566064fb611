#include "cuspid/graph_memory_resource.hpp"
#include "device/device.hpp"
#include "memory/resource.hpp"

namespace cuspid::python {
namespace {

GraphMemoryResource& graph_memory_of(const NativeResource& native) {
  return dynamic_cast<GraphMemoryResource&>(*native.resource);
}

const LazyArea graph_memory_area("graph_memory", [](nb::module_& m) {
  m.def(
      "graph_memory",
      [](nb::handle device) {
        return NativeResource{std::make_shared<GraphMemoryResource>(device_argument(device))};
      },
      "device"_a.none());
  m.def("graph_memory_usage", [](const NativeResource& native, int which) {
    return unlocked([&] { return graph_memory_of(native).usage(static_cast<GraphMemoryUsage>(which)); });
  });
  m.def("reset_graph_memory_peak", [](const NativeResource& native, int which) {
    unlocked([&] { graph_memory_of(native).reset_peak(static_cast<GraphMemoryUsage>(which)); });
  });
  m.def("trim_graph_memory",
        [](const NativeResource& native) { unlocked([&] { graph_memory_of(native).trim(); }); });
});

}  // namespace
}  // namespace cuspid::python
