#include <algorithm>

#include "common/fields.hpp"
#include "device/stream.hpp"
#include "graph/work_arguments.hpp"

namespace cuspid::python {
namespace {

/// Runs `body` on a copy of the builder, without the GIL.
template <class Body>
decltype(auto) with_builder(const BuilderObject& self, const Body& body) {
  const GraphBuilder builder = self.builder;
  return unlocked([&] { return std::invoke(body, builder); });
}

nb::object builder_object(const GraphBuilder& builder) {
  return wrap(BuilderObject{builder, wrap(builder.stream())});
}

void close_builder(BuilderObject& self) {
  self.builder.close();
  const nb::object stream = std::exchange(self.stream, nb::none());
}

CaptureMode mode_argument(nb::handle mode) {
  if (mode.equal(nb::str("relaxed"))) return CaptureMode::relaxed;
  if (mode.equal(nb::str("global"))) return CaptureMode::global;
  if (mode.equal(nb::str("thread_local"))) return CaptureMode::this_thread;
  fail<std::invalid_argument>("Unsupported build mode: ", repr_of(mode),
                              "; use 'global', 'thread_local' or 'relaxed'");
}

nb::tuple split_builder(nb::pointer_and_handle<BuilderObject> self, nb::handle count) {
  constexpr std::int64_t most = 1 << 16;
  const std::int64_t total = integer_argument(count, "count");
  if (total < 2 || total > most)
    fail<std::invalid_argument>("Invalid split count: expecting >= 2, got ", total, " (the most is ", most,
                                ')');
  nb::list builders;
  builders.append(self.h);
  for (std::int64_t i = 1; i < total; ++i)
    builders.append(builder_object(with_builder(*self.p, &GraphBuilder::fork)));
  return nb::tuple(builders);
}

nb::object join_builders(const nb::args& objects) {
  std::vector<BuilderObject*> builders;
  for (const nb::handle object : objects) {
    builders.push_back(instance<BuilderObject>(object));
    if (builders.back() == nullptr)
      fail<TypeMismatch>("All arguments must be GraphBuilder instances, got ", class_of(object));
  }
  if (builders.size() < 2)
    fail<std::invalid_argument>("Must join with at least two graph builders, got ", builders.size());
  std::vector<GraphBuilder> copies;
  copies.reserve(builders.size());
  for (const BuilderObject* object : builders) copies.push_back(object->builder);
  const auto close_joined = [&] {
    for (std::size_t i = 0; i < builders.size(); ++i) {
      if (copies[i].is_closed()) close_builder(*builders[i]);
    }
  };
  std::size_t kept = 0;
  try {
    kept = unlocked([&] { return GraphBuilder::join(copies); });
  } catch (...) {
    close_joined();
    throw;
  }
  close_joined();
  return objects[kept];
}

nb::tuple branch(const BuilderObject& self, work::ConditionalKind kind, nb::handle condition,
                 std::size_t bodies) {
  const work::Conditional conditional = conditional_work(kind, condition, bodies);
  nb::list builders;
  for (const GraphBuilder& body :
       with_builder(self, [&](const GraphBuilder& it) { return it.branch(conditional); }))
    builders.append(builder_object(body));
  return nb::tuple(builders);
}

void embed_child(const BuilderObject& self, nb::handle child) {
  const Work embed = work::Embed{source_argument(child, "Child graph")};
  with_builder(self, [&](const GraphBuilder& builder) {
    if (!builder.is_building()) throw std::invalid_argument("Parent graph is not being built");
    builder.add(embed);
  });
}

void bind_branching(nb::class_<BuilderObject>& type) {
  using enum work::ConditionalKind;
  using Self = const BuilderObject&;
  type.def(
          "create_condition",
          [](Self self, nb::handle default_value) {
            const auto value = optional_integer<unsigned>(default_value, "default_value");
            return with_builder(self,
                                [&](const GraphBuilder& builder) { return builder.create_condition(value); });
          },
          "default_value"_a = nb::none(),
          "A condition, reset to `default_value` at each launch if that is given.")
      .def(
          "if_then",
          [](Self self, nb::handle condition) { return nb::object(branch(self, if_then, condition, 1)[0]); },
          "condition"_a.none(), "A builder for work that runs if the condition is not 0.")
      .def(
          "if_else", [](Self self, nb::handle condition) { return branch(self, if_then, condition, 2); },
          "condition"_a.none(), "Builders for work that runs if the condition is not 0, and if it is.")
      .def(
          "while_loop",
          [](Self self, nb::handle condition) {
            return nb::object(branch(self, while_loop, condition, 1)[0]);
          },
          "condition"_a.none(), "A builder for work that repeats until the condition is 0.")
      .def(
          "switch",
          [](Self self, nb::handle condition, nb::handle count) {
            return branch(self, switch_on, condition, size_argument(count, "count"));
          },
          "condition"_a.none(), "count"_a, "Builders for `count` cases, of which the condition numbers one.");
}

}  // namespace

GraphDefinition source_argument(nb::handle source, const char* subject) {
  if (const GraphDefinition* definition = instance<GraphDefinition>(source)) return *definition;
  const BuilderObject* given = instance<BuilderObject>(source);
  if (given == nullptr)
    fail<TypeMismatch>("expected GraphBuilder or GraphDefinition, got ", class_of(source));
  return with_builder(*given, [&](const GraphBuilder& builder) {
    if (!builder.has_ended()) fail<std::invalid_argument>(subject, " has not finished building");
    return builder.definition();
  });
}

void bind_graph_builder(nb::module_& m) {
  using Self = const BuilderObject&;
  using Chained = nb::pointer_and_handle<BuilderObject>;
  graph_builder_stream = [](nb::handle object) -> std::optional<Stream> {
    const BuilderObject* given = instance<BuilderObject>(object);
    return given != nullptr ? std::optional(given->builder.stream()) : std::nullopt;
  };
  auto type = bind_class<BuilderObject>(m, graph_home, "GraphBuilder", collectable_graph_slots(),
                                        nb::is_weak_referenceable(),
                                        "Records work as a graph. Pass it wherever a stream is taken.");
  bind_branching(type);
  type.def("__init__",
           [](nb::handle, const nb::args&, const nb::kwargs&) {
             PyErr_SetString(
                 PyExc_NotImplementedError,
                 "GraphBuilder cannot be instantiated directly; use Device.create_graph_builder or "
                 "Stream.create_graph_builder");
             throw nb::python_error();
           })
      .def_static("_on",
                  [](nb::handle stream) {
                    return wrap(BuilderObject{GraphBuilder(stream_argument(stream)), nb::borrow(stream)});
                  })
      .def(
          "begin_building",
          [](Chained self, nb::handle mode) {
            const CaptureMode chosen = mode_argument(mode);
            with_builder(*self.p, [&](const GraphBuilder& builder) { builder.begin_building(chosen); });
            return nb::borrow(self.h);
          },
          "mode"_a.none() = "relaxed", "Start recording, and return this builder.")
      .def(
          "end_building",
          [](Chained self) {
            with_builder(*self.p, &GraphBuilder::end_building);
            return nb::borrow(self.h);
          },
          "Stop recording, and return this builder.")
      .def(
          "complete",
          [](Self self, nb::handle options) {
            return Graph(with_builder(self, &GraphBuilder::finished_definition),
                         graph_options_argument(options));
          },
          "options"_a = nb::none(), "A Graph of what was recorded.")
      .def(
          "debug_dot_print",
          [](Self self, nb::handle path, nb::handle options) {
            debug_dot_print(with_builder(self, &GraphBuilder::finished_definition), path, options);
          },
          "path"_a, "options"_a = nb::none(), "Write the driver's description of the graph, for Graphviz.")
      .def("split", &split_builder, "count"_a,
           "This builder and `count - 1` forks, whose work may run side by side.")
      .def_static("join", &join_builders, "graph_builders"_a,
                  "Merge builders into the first that is no fork, or else the first. The others are closed.")
      .def("embed", &embed_child, "child"_a.none(), "Add a copy of a finished graph as one node.")
      .def(
          "callback",
          [](Self self, nb::handle fn, nb::handle user_data) {
            const Work call = work::Call{callback_argument(fn, user_data)};
            with_builder(self, [&](const GraphBuilder& builder) { builder.add(call); });
          },
          "fn"_a.none(), nb::kw_only(), "user_data"_a = nb::none(),
          "Add a host callback, which must not call CUDA.")
      .def("close", &close_builder, "Give up this reference, which ends a capture that is still open.")
      .def("__cuda_stream__",
           [](Self self) { return nb::make_tuple(0, address(self.builder.checked_native())); })
      .def_prop_ro("stream",
                   [](Self self) {
                     static_cast<void>(self.builder.checked_native());
                     return self.stream;
                   })
      .def_prop_ro("is_closed", [](Self self) { return self.builder.is_closed(); })
      .def_prop_ro("is_building", [](Self self) { return with_builder(self, &GraphBuilder::is_building); })
      .def_prop_ro(
          "is_join_required", [](Self self) { return self.builder.is_join_required(); },
          "Whether it came from split() and has yet to be joined.")
      .def_prop_ro("graph_definition",
                   [](Self self) { return with_builder(self, &GraphBuilder::definition); })
      .def("_repr_svg_", [](Self self) {
        const bool has_graph =
            !self.builder.is_closed() && self.builder.has_ended() && !self.builder.is_join_required();
        return has_graph ? wrap(with_builder(self, &GraphBuilder::definition)).attr("_repr_svg_")()
                         : nb::none();
      });
}

}  // namespace cuspid::python
