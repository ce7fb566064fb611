#include "bindings/handle.hpp"
#include "common/fields.hpp"
#include "cuspid/native/graph_census.hpp"
#include "graph/node_object.hpp"
#include "launch/arguments.hpp"

namespace cuspid::python {
namespace {

void bind_condition(nb::module_& m) {
  auto type =
      bind_class<GraphCondition>(m, graph_home, "GraphCondition", nb::is_weak_referenceable(),
                                 "What a conditional node tests. Pass it to the kernel that sets it.");
  forbid_construction(type, "create_condition");
  type.def_ro("handle", &GraphCondition::handle)
      .def(
          "__eq__", [](const GraphCondition& a, const GraphCondition& b) { return a == b; },
          nb::is_operator())
      .def("__hash__", [](const GraphCondition& self) { return self.handle; })
      .def("__repr__", [](const GraphCondition& self) {
        return concat("<GraphCondition handle=0x", std::hex, self.handle, '>');
      });
  add_argument_reader([](nb::handle object, KernelArguments& /*arguments*/) -> std::optional<Argument> {
    const GraphCondition* condition = instance<GraphCondition>(object);
    return condition != nullptr ? std::optional(condition->as_argument()) : std::nullopt;
  });
}

nb::set edge_set(const GraphDefinition& self) {
  nb::set edges;
  for (const auto& [from, to] : self.edges()) edges.add(nb::make_tuple(node_object(from), node_object(to)));
  return edges;
}

}  // namespace

void debug_dot_print(const GraphDefinition& graph, nb::handle path, nb::handle options) {
  static constinit Imported type(graph_home, "GraphDebugPrintOptions");
  const nb::object given = options_argument(options, type);
  graph.debug_dot_print(text_argument(path, "path"),
                        given.is_none() ? 0 : nb::cast<unsigned>(given.attr("_flags")()));
}

void bind_graph_definition(nb::module_& m) {
  bind_condition(m);
  auto type = bind_class<GraphDefinition>(
      m, graph_home, "GraphDefinition", collectable_graph_slots(), nb::is_weak_referenceable(),
      "Nodes of work and the order between them. It keeps alive what they use.");
  def_equality(type);
  def_node_factories(type);
  type.def(nb::init<>())
      .def(
          "empty", [](const GraphDefinition& self) { return node_object(self.add(work::Empty{})); },
          "Add a node that does nothing.")
      .def(
          "create_condition",
          [](const GraphDefinition& self, nb::handle default_value) {
            return self.create_condition(optional_integer<unsigned>(default_value, "default_value"));
          },
          "default_value"_a = nb::none(),
          "A condition, reset to `default_value` at each launch if that is given.")
      .def(
          "instantiate",
          [](const GraphDefinition& self, nb::handle options) {
            return Graph(self, graph_options_argument(options));
          },
          "options"_a = nb::none(), "A Graph to launch, which later edits do not change.")
      .def("clone", &GraphDefinition::clone, "An independent copy.")
      .def("debug_dot_print", &debug_dot_print, "path"_a, "options"_a = nb::none(),
           "Write the driver's description of the graph, for Graphviz.")
      .def("nodes", [](const GraphDefinition& self) { return nb::set(node_objects(self.nodes())); })
      .def("edges", &edge_set, "Pairs of a node and one that waits for it.")
      .def_prop_ro("id", &GraphDefinition::id, "The number that the driver knows it by; needs driver 13.1.")
      .def_prop_ro("is_valid", &GraphDefinition::is_valid)
      .def_prop_ro("handle",
                   [](const GraphDefinition& self) {
                     native::GraphCensus::note_exposed(self);
                     return make_handle<"CUgraph">(address(self.native()));
                   })
      .def("_repr_svg_",
           [](const GraphDefinition& self) {
             return self.is_valid() ? std::optional(self.to_svg()) : std::nullopt;
           })
      .def("__repr__", [](const GraphDefinition& self) {
        return concat("<GraphDefinition handle=", native::hex(self.native()), '>');
      });
}

}  // namespace cuspid::python
