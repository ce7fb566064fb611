// Graph. The views that `graph[node]` gives are written in Python, over the private methods here.

#include "bindings/handle.hpp"
#include "common/borrowed.hpp"
#include "common/fields.hpp"
#include "common/shortcut.hpp"
#include "device/stream.hpp"
#include "graph/node_object.hpp"
#include "graph/work_arguments.hpp"

namespace cuspid::python {
namespace {

nb::object launch_graph_shortcut(const Call& call) {
  const Graph* self = instance<Graph>(call.self);
  const Stream* given = call.is(1) ? call.get<Stream>(0) : nullptr;
  if (self == nullptr || given == nullptr) return {};
  const Borrowed graph(*self);
  const Borrowed stream(*given);
  unlocked([&] { graph->launch(*stream); });
  return nb::none();
}

template <void (Graph::*enqueue)(const Stream&) const>
void enqueue_graph(Graph self, nb::handle stream) {
  const Stream ordered_on = stream_argument(stream);
  unlocked([&] { (self.*enqueue)(ordered_on); });
}

void bind_node_access(nb::class_<Graph>& type) {
  using nb::handle;
  type.def(
          "__getitem__",
          [](nb::pointer_and_handle<Graph> self, handle node) {
            static constinit Imported view("cuspid.core.graph._executable", "view_of");
            self.p->check_contains(node_argument(node));
            return (*view)(self.h, node);
          },
          "node"_a.none(), "The view through which `node` changes in this Graph alone.")
      .def("_set_enabled",
           [](Graph self, const NodeObject& node, bool enabled) { self.set_enabled(node.node, enabled); })
      .def("_is_enabled", [](Graph self, const NodeObject& node) { return self.is_enabled(node.node); })
      // One tuple carries the values, since any of them may be None.
      .def("_update_node", [](Graph self, const NodeObject& object, const nb::tuple& given) {
        const GraphNode& node = object.node;
        switch (node.type()) {
          case NodeType::kernel: return self.update(node, launch_work(given[0], given[1], given[2]));
          case NodeType::memset:
            return self.update(node, fill_work(given[0], given[1], given[2], given[3], given[4], nb::none()));
          case NodeType::memcpy:
            return self.update(node, copy_work(given[0], given[1], given[2], nb::none(), nb::none()));
          case NodeType::host: return self.update(node, work::Call{callback_argument(given[0], given[1])});
          case NodeType::event_record:
            return self.update(node, work::Record{handle_argument<Event>(given[0], "event")});
          case NodeType::event_wait:
            return self.update(node, work::Wait{handle_argument<Event>(given[0], "event")});
          default: return self.update(node, work::Embed{source_argument(given[0])});
        }
      });
}

}  // namespace

GraphOptions graph_options_argument(nb::handle options) {
  if (options.is_none()) return {};
  static constinit Imported type(graph_home, "GraphCompleteOptions");
  const nb::object given = options_argument(options, type);
  const nb::object stream = given.attr("upload_stream");
  return {is_true(given.attr("auto_free_on_launch")),
          stream.is_none() ? std::nullopt : std::optional(stream_argument(stream)),
          is_true(given.attr("device_launch")), is_true(given.attr("use_node_priority"))};
}

void bind_executable_graph(nb::module_& m) {
  auto type = bind_class<Graph>(m, graph_home, "Graph", collectable_graph_slots(),
                                nb::is_weak_referenceable(), "A graph that is ready to launch.");
  forbid_construction(type, "Stream.capture, GraphBuilder.complete or GraphDefinition.instantiate");
  bind_node_access(type);
  type.def("launch", &enqueue_graph<&Graph::launch>, "stream"_a.none(), "Queue the whole graph.")
      .def("upload", &enqueue_graph<&Graph::upload>, "stream"_a.none(),
           "Do the set-up that the first launch would otherwise do.")
      .def(
          "update", [](Graph self, nb::handle source) { self.update(source_argument(source)); },
          "source"_a.none(),
          "Take the parameters of a graph of the same shape. Launches already queued keep the old ones.")
      .def("close", &close_handle<Graph>, "Give up this reference. Queued launches still run.")
      .def_prop_ro(
          "id", [](Graph self) { return unlocked([&] { return self.id(); }); },
          "The number that the driver knows it by; needs driver 13.1.")
      .def_prop_ro("is_closed", [](const Graph& self) { return self.is_closed(); })
      .def_prop_ro("handle",
                   [](const Graph& self) { return make_handle<"CUgraphExec">(address(self.native())); })
      .def_prop_ro(
          "definition", [](Graph self) { return self.definition(); },
          "What the Graph was instantiated from, or last updated from.")
      .def("_repr_svg_",
           [](Graph self) {
             return self.is_closed() ? nb::none() : wrap(self.definition()).attr("_repr_svg_")();
           })
      // A `with` block names its Graph before there is one.
      .def_static("_empty", [] { return Graph(nullptr, nullptr); })
      .def("_become", [](Graph& self, const Graph& finished) {
        close_handle(self);
        self = finished;
      });
  add_shortcut<launch_graph_shortcut>(type, "launch");
}

}  // namespace cuspid::python
