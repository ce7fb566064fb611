#include "graph/area.hpp"

#include "device/device.hpp"

namespace cuspid::python {
namespace {

const LazyArea graph_area("graph", [](nb::module_& m) {
  bind_graph_definition(m);
  bind_graph_nodes(m);
  bind_executable_graph(m);
  bind_graph_builder(m);
  collect_cycles_through_graphs();
});

constinit Imported builder_class(graph_home, "GraphBuilder");

nb::object builder_on(nb::handle stream) { return (*builder_class).attr("_on")(stream); }

const StartupMembers graph_factories([](nb::module_& /*m*/) {
  extend_class<ThreadDevice>().def(
      "create_graph_builder", [](nb::handle self) { return builder_on(self.attr("create_stream")()); },
      "A GraphBuilder on a new stream.");
  extend_class<Stream>()
      .def("create_graph_builder", &builder_on, "A GraphBuilder on this stream.")
      .def(
          "capture",
          [](nb::handle self, nb::handle options, nb::handle mode) {
            static constinit Imported capture("cuspid.core.graph._capture", "capture");
            return (*capture)(self, options, mode);
          },
          "options"_a = nb::none(), nb::kw_only(), "mode"_a = "relaxed",
          "`with stream.capture() as graph` records the block's work on this stream instead of running it.");
});

}  // namespace
}  // namespace cuspid::python
