#pragma once

#include "common/binding.hpp"
#include "cuspid/graph_builder.hpp"

namespace cuspid::python {

inline constexpr const char* graph_home = "cuspid.core.graph";

/// Python's GraphBuilder.
struct BuilderObject {
  GraphBuilder builder;
  nb::object stream;  ///< None once closed.
};

/// The finished graph of a GraphBuilder, or a GraphDefinition as it is.
GraphDefinition source_argument(nb::handle source, const char* subject = "Graph");
GraphOptions graph_options_argument(nb::handle options);
void debug_dot_print(const GraphDefinition& graph, nb::handle path, nb::handle options);

/// A Python callable, or a ctypes function with its `user_data`.
HostFunction callback_argument(nb::handle fn, nb::handle user_data);
/// Throws unless `user_data` suits HOST_COPY_FN.
void check_host_copy_record(nb::handle user_data);
/// The Python callable inside `function`, or else None.
nb::handle callable_of(const HostFunction& function);
/// The Python object that `function` keeps, but None if a copy of the function shares the reference.
nb::handle sole_reference_of(const HostFunction& function);
/// The address of the C function inside `function`, or else null.
const void* c_function_of(const HostFunction& function);

/// For the classes that keep a graph's callbacks.
nb::type_slots collectable_graph_slots();
void collect_cycles_through_graphs();

void bind_graph_builder(nb::module_& m);
void bind_graph_definition(nb::module_& m);
void bind_graph_nodes(nb::module_& m);
void bind_executable_graph(nb::module_& m);

}  // namespace cuspid::python
