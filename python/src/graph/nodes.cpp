// GraphNode and its subclasses.

#include <algorithm>

#include "bindings/handle.hpp"
#include "common/fields.hpp"
#include "graph/node_object.hpp"
#include "graph/work_arguments.hpp"
#include "launch/area.hpp"

namespace cuspid::python {
namespace {

/// The subclasses add no data; each needs a C++ type only to have a Python class.
template <FixedName Name>
struct NodeOf : NodeObject {};

template <FixedName Name, class Base = NodeObject>
auto bind_node_class(nb::module_& m, const char* doc) {
  return bind_class<NodeOf<Name>>(m, graph_home, Name.text, nb::handle(bound_type<Base>),
                                  collectable_graph_slots(), doc);
}

PyTypeObject* conditional_class(const Work& work) {
  const auto* known = std::get_if<work::Conditional>(&work);
  if (known == nullptr) return bound_type<NodeOf<"ConditionalNode">>;
  if (known->kind == work::ConditionalKind::while_loop) return bound_type<NodeOf<"WhileNode">>;
  if (known->kind == work::ConditionalKind::switch_on) return bound_type<NodeOf<"SwitchNode">>;
  return known->bodies == 1 ? bound_type<NodeOf<"IfNode">> : bound_type<NodeOf<"IfElseNode">>;
}

PyTypeObject* class_for(const GraphNode& node) {
  switch (node.type()) {
    case NodeType::kernel: return bound_type<NodeOf<"KernelNode">>;
    case NodeType::memcpy: return bound_type<NodeOf<"MemcpyNode">>;
    case NodeType::memset: return bound_type<NodeOf<"MemsetNode">>;
    case NodeType::host: return bound_type<NodeOf<"HostCallbackNode">>;
    case NodeType::child_graph: return bound_type<NodeOf<"ChildGraphNode">>;
    case NodeType::empty: return bound_type<NodeOf<"EmptyNode">>;
    case NodeType::event_wait: return bound_type<NodeOf<"EventWaitNode">>;
    case NodeType::event_record: return bound_type<NodeOf<"EventRecordNode">>;
    case NodeType::allocation: return bound_type<NodeOf<"AllocNode">>;
    case NodeType::free: return bound_type<NodeOf<"FreeNode">>;
    case NodeType::conditional: return conditional_class(node.work());
  }
  return bound_type<NodeObject>;
}

template <class Kind>
Kind work_of(const NodeObject& self) {
  Work work = self.node.work();
  if (Kind* known = std::get_if<Kind>(&work)) return std::move(*known);
  throw std::runtime_error(
      "this node cannot be read: it is another library's kernel, or a copy that is not one-dimensional");
}

/// The getter of a property that shows one field of the work.
template <class Kind, class Field>
auto field(Field Kind::* member) {
  return [member](const NodeObject& self) { return work_of<Kind>(self).*member; };
}

template <class Kind>
auto address_of(work::Memory Kind::* member) {
  return [member](const NodeObject& self) { return address((work_of<Kind>(self).*member).address); };
}

auto child_at(std::size_t index) {
  return [index](const NodeObject& self) { return self.node.children().at(index); };
}

/// Memory of an allocation node is unknown to the driver until the graph runs, as pageable memory is.
char side_of(const work::Memory& memory, const GraphDefinition& graph) {
  const Buffer probe = Buffer::borrow(memory.address, 1);
  if (probe.is_device_accessible()) return probe.is_host_accessible() && !probe.is_managed() ? 'H' : 'D';
  const bool is_allocated_here = std::ranges::any_of(graph.nodes(), [&](const GraphNode& node) {
    if (node.type() != NodeType::allocation) return false;
    const auto allocation = std::get<work::Allocate>(node.work());
    return address(memory.address) - address(allocation.address) < allocation.size;
  });
  return is_allocated_here ? 'D' : 'H';
}

struct Details {
  const GraphNode& node;

  std::string operator()(const auto& /*other*/) const { return {}; }
  std::string operator()(const work::Launch& launch) const {
    return " kernel=" + native::hex(launch.kernel.native());
  }
  std::string operator()(const work::Fill& fill) const {
    return concat(" dptr=", native::hex(fill.destination.address), " value=", fill.value);
  }
  std::string operator()(const work::Copy& copy) const {
    return concat(" dst=", native::hex(copy.destination.address), '(',
                  side_of(copy.destination, node.graph()), ") src=", native::hex(copy.source.address), '(',
                  side_of(copy.source, node.graph()), ") size=", copy.size);
  }
  std::string operator()(const work::Allocate& allocate) const {
    return concat(" dptr=", native::hex(allocate.address), " size=", allocate.size);
  }
  std::string operator()(const work::Free& free) const { return " dptr=" + native::hex(free.address); }
  std::string operator()(const work::Embed& embed) const {
    return " child=" + native::hex(embed.graph.native());
  }
  std::string operator()(const work::Record& record) const {
    return " event=" + native::hex(record.event.native());
  }
  std::string operator()(const work::Wait& wait) const {
    return " event=" + native::hex(wait.event.native());
  }
  std::string operator()(const work::Call& call) const {
    const nb::handle callable = callable_of(call.function);
    if (callable.is_none()) return " cfunc=" + native::hex(c_function_of(call.function));
    return concat(" callback=", nb::str(nb::getattr(callable, "__name__", nb::repr(callable))).c_str());
  }
  std::string operator()(const work::Conditional& conditional) const {
    return concat(" condition=0x", std::hex, conditional.condition.handle);
  }
};

std::string node_repr(const NodeObject& self) {
  const GraphNode& node = self.node;
  return concat('<', nb::str(nb::handle(self.self).type().attr("__name__")).c_str(),
                " handle=", native::hex(node.native()),
                node.is_valid() ? std::visit(Details{node}, node.work()) : "", '>');
}

void bind_base_node(nb::module_& m) {
  static constinit Imported node_type("cuspid.bindings.driver", "CUgraphNodeType");
  auto type = bind_class<NodeObject>(
      m, graph_home, "GraphNode", collectable_graph_slots(), nb::is_weak_referenceable(),
      "One step of a GraphDefinition. Its methods add a node that waits for it.");
  forbid_construction(type, "the methods of a GraphDefinition or of another node");
  def_node_factories(type);
  const auto def_edges = [&](const char* name, const char* set_class, const char* doc) {
    const auto view = [set_class](nb::handle self) {
      return nb::module_::import_("cuspid.core.graph._edges").attr(set_class)(self);
    };
    type.def_prop_rw(
        name, view, [view](nb::handle self, nb::handle nodes) { view(self).attr("assign")(nodes); }, doc);
  };
  def_edges("pred", "Predecessors", "The nodes that this one waits for, as a live set.");
  def_edges("succ", "Successors", "The nodes that wait for this one, as a live set.");
  type.def(
          "destroy", [](const NodeObject& self) { self.node.destroy(); }, "Remove the node and its edges.")
      .def_prop_ro("type",
                   [](const NodeObject& self) { return (*node_type)(static_cast<int>(self.node.type())); })
      .def_prop_ro("graph", [](const NodeObject& self) { return self.node.graph(); })
      .def_prop_ro(
          "local_id", [](const NodeObject& self) { return self.node.local_id(); },
          "Its number within its graph; needs driver 13.1.")
      .def_prop_ro(
          "tools_id", [](const NodeObject& self) { return self.node.tools_id(); },
          "Its number in NVIDIA's tools; needs driver 13.1.")
      .def_prop_ro("is_valid", [](const NodeObject& self) { return self.node.is_valid(); })
      .def_prop_ro("handle",
                   [](const NodeObject& self) {
                     return self.node.is_valid() ? make_handle<"CUgraphNode">(address(self.node.native()))
                                                 : nb::none();
                   })
      .def("_predecessors", [](const NodeObject& self) { return node_objects(self.node.predecessors()); })
      .def("_successors", [](const NodeObject& self) { return node_objects(self.node.successors()); })
      .def("_depends_on",
           [](const NodeObject& self, const NodeObject& other) { return self.node.depends_on(other.node); })
      .def("_add_dependency",
           [](const NodeObject& self, const NodeObject& other) { self.node.add_dependency(other.node); })
      .def("_remove_dependency",
           [](const NodeObject& self, const NodeObject& other) { self.node.remove_dependency(other.node); })
      .def("__repr__", &node_repr);
}

void update_kernel(const NodeObject& self, nb::handle config, nb::handle kernel, nb::handle args) {
  if (!kernel.is_none() && args.is_none()) throw std::invalid_argument("a new kernel requires args");
  auto launch = work_of<work::Launch>(self);
  if (!config.is_none()) launch.config = config_argument(config);
  if (!kernel.is_none()) launch.kernel = kernel_argument(kernel);
  if (!args.is_none()) launch.arguments = kernel_arguments(launch.kernel, args);
  self.node.update(launch);
}

void replace_memory(work::Memory& kept, nb::handle memory, nb::handle owner, const char* name) {
  if (!memory.is_none()) {
    kept = memory_argument(memory, owner, name);
  } else if (!owner.is_none()) {
    fail<std::invalid_argument>(name, "_owner requires ", name);
  }
}

void replace_size(std::size_t& kept, nb::handle size, const char* name) {
  if (!size.is_none()) kept = size_argument(size, name);
}

void update_fill(const NodeObject& self, nb::handle dst, nb::handle value, nb::handle width,
                 nb::handle height, nb::handle pitch, nb::handle dst_owner) {
  auto fill = work_of<work::Fill>(self);
  replace_memory(fill.destination, dst, dst_owner, "dst");
  if (!value.is_none()) read_fill_value(value, fill);
  replace_size(fill.width, width, "width");
  replace_size(fill.height, height, "height");
  replace_size(fill.pitch, pitch, "pitch");
  self.node.update(fill);
}

void update_copy(const NodeObject& self, nb::handle dst, nb::handle src, nb::handle size,
                 nb::handle dst_owner, nb::handle src_owner) {
  auto copy = work_of<work::Copy>(self);
  replace_memory(copy.destination, dst, dst_owner, "dst");
  replace_memory(copy.source, src, src_owner, "src");
  replace_size(copy.size, size, "size");
  self.node.update(copy);
}

constexpr const char* partial_update = "Change what is given and keep the rest.";

void bind_kernel_node(nb::module_& m) {
  const auto config_of = [](const NodeObject& self) { return work_of<work::Launch>(self).config; };
  bind_node_class<"KernelNode">(m, "Runs a kernel.")
      .def("update", &update_kernel, nb::kw_only(), "config"_a = nb::none(), "kernel"_a = nb::none(),
           "args"_a = nb::none(), partial_update)
      .def_prop_ro("config", field(&work::Launch::config))
      .def_prop_ro("kernel", field(&work::Launch::kernel))
      .def_prop_ro(
          "grid",
          [=](const NodeObject& self) {
            const LaunchConfig config = config_of(self);
            const Dim3 cluster = config.cluster.value_or(Dim3());
            return nb::make_tuple(config.grid.x * cluster.x, config.grid.y * cluster.y,
                                  config.grid.z * cluster.z);
          },
          "In blocks, even where `config.grid` counts clusters.")
      .def_prop_ro("block",
                   [=](const NodeObject& self) {
                     const Dim3 block = config_of(self).block;
                     return nb::make_tuple(block.x, block.y, block.z);
                   })
      .def_prop_ro("shmem_size", [=](const NodeObject& self) { return config_of(self).shmem_size; });
}

void bind_memory_nodes(nb::module_& m) {
  using namespace work;
  bind_node_class<"MemsetNode">(m, "Fills memory.")
      .def("update", &update_fill, nb::kw_only(), "dst"_a = nb::none(), "value"_a = nb::none(),
           "width"_a = nb::none(), "height"_a = nb::none(), "pitch"_a = nb::none(),
           "dst_owner"_a = nb::none(), partial_update)
      .def_prop_ro("dptr", address_of(&Fill::destination))
      .def_prop_ro("value", field(&Fill::value))
      .def_prop_ro("element_size", field(&Fill::element_size))
      .def_prop_ro("width", field(&Fill::width))
      .def_prop_ro("height", field(&Fill::height))
      .def_prop_ro("pitch", field(&Fill::pitch));
  bind_node_class<"MemcpyNode">(m, "Copies memory.")
      .def("update", &update_copy, nb::kw_only(), "dst"_a = nb::none(), "src"_a = nb::none(),
           "size"_a = nb::none(), "dst_owner"_a = nb::none(), "src_owner"_a = nb::none(), partial_update)
      .def_prop_ro("dst", address_of(&Copy::destination))
      .def_prop_ro("src", address_of(&Copy::source))
      .def_prop_ro("size", field(&Copy::size));
  bind_node_class<"AllocNode">(m, "Allocates memory at each launch, always at `dptr`.")
      .def_prop_ro("dptr", [](const NodeObject& self) { return address(work_of<Allocate>(self).address); })
      .def_prop_ro("bytesize", field(&Allocate::size))
      .def_prop_ro("device_id", field(&Allocate::device))
      .def_prop_ro("memory_type",
                   [](const NodeObject& self) { return memory_type_object(work_of<Allocate>(self).kind); })
      .def_prop_ro("peer_access", [](const NodeObject& self) {
        nb::list peers;
        for (const int peer : work_of<Allocate>(self).peer_access) peers.append(peer);
        return nb::tuple(peers);
      });
  bind_node_class<"FreeNode">(m, "Frees what an AllocNode allocated.")
      .def_prop_ro("dptr", [](const NodeObject& self) { return address(work_of<Free>(self).address); });
}

template <FixedName Name, class Kind>
void bind_event_node(nb::module_& m, const char* doc) {
  bind_node_class<Name>(m, doc)
      .def(
          "update",
          [](const NodeObject& self, nb::handle event) {
            self.node.update(Kind{handle_argument<Event>(event, "event")});
          },
          "event"_a.none())
      .def_prop_ro("event", field(&Kind::event));
}

void bind_ordering_nodes(nb::module_& m) {
  bind_node_class<"EmptyNode">(m, "Does nothing; it joins other nodes.");
  bind_event_node<"EventRecordNode", work::Record>(m, "Records an event.");
  bind_event_node<"EventWaitNode", work::Wait>(m, "Waits for an event.");
  bind_node_class<"ChildGraphNode">(m, "Runs its own copy of another graph.")
      .def(
          "update",
          [](const NodeObject& self, nb::handle child) {
            self.node.update(work::Embed{source_argument(child)});
          },
          "child"_a.none(), "Replace the copy, which invalidates the old `child_graph` and its nodes.")
      .def_prop_ro("child_graph", child_at(0));
  bind_node_class<"HostCallbackNode">(m, "Calls a function on the host.")
      .def(
          "update",
          [](const NodeObject& self, nb::handle fn, nb::handle user_data) {
            self.node.update(work::Call{callback_argument(fn, user_data)});
          },
          "fn"_a.none(), nb::kw_only(), "user_data"_a = nb::none())
      .def_prop_ro(
          "callback",
          [](const NodeObject& self) { return nb::borrow(callable_of(work_of<work::Call>(self).function)); },
          "The Python callable, or None for a C function.");
}

void bind_conditional_nodes(nb::module_& m) {
  using enum work::ConditionalKind;
  using Base = NodeOf<"ConditionalNode">;
  static StringEnum kinds("cuspid.core.typing", "GraphConditionalType", {if_then, while_loop, switch_on});
  const auto if_known = [](nb::object (*show)(const work::Conditional&)) {
    return [show](const NodeObject& self) {
      const Work work = self.node.work();
      const auto* known = std::get_if<work::Conditional>(&work);
      return known != nullptr ? show(*known) : nb::none();
    };
  };
  bind_node_class<"ConditionalNode">(m, "Runs its branches as a condition on the device decides.")
      .def_prop_ro("condition",
                   if_known([](const work::Conditional& known) { return wrap(known.condition); }))
      .def_prop_ro("cond_type",
                   if_known([](const work::Conditional& known) { return kinds.show(known.kind); }))
      .def_prop_ro("branches", [](const NodeObject& self) {
        nb::list branches;
        for (GraphDefinition& branch : self.node.children()) branches.append(wrap(std::move(branch)));
        return nb::tuple(branches);
      });
  bind_node_class<"IfNode", Base>(m, "Runs `then` if the condition is not 0.")
      .def_prop_ro("then", child_at(0));
  bind_node_class<"IfElseNode", Base>(m, "Runs `then` if the condition is not 0, else `else_`.")
      .def_prop_ro("then", child_at(0))
      .def_prop_ro("else_", child_at(1));
  bind_node_class<"WhileNode", Base>(m, "Runs `body` until the condition is 0.")
      .def_prop_ro("body", child_at(0));
  bind_node_class<"SwitchNode", Base>(m, "Runs the branch that the condition numbers, if there is one.");
}

}  // namespace

nb::object node_object(const GraphNode& node) {
  // Finding the class may release the GIL, and allocating may run the collector, so the face is read last.
  nb::object object = nb::inst_alloc(class_for(node));
  if (!object.is_valid()) throw nb::python_error();
  auto* face = static_cast<PyObject*>(node.face());
  if (face != nullptr && revive(face)) return nb::steal(face);
  new (nb::inst_ptr<NodeObject>(object)) NodeObject(node, object.ptr());
  nb::inst_mark_ready(object);
  return object;
}

nb::list node_objects(const std::vector<GraphNode>& nodes) {
  nb::list objects;
  for (const GraphNode& node : nodes) objects.append(node_object(node));
  return objects;
}

void bind_graph_nodes(nb::module_& m) {
  bind_base_node(m);
  bind_kernel_node(m);
  bind_memory_nodes(m);
  bind_ordering_nodes(m);
  bind_conditional_nodes(m);
}

}  // namespace cuspid::python
