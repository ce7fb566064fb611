// Draws a graph in Graphviz's language.

#include <array>
#include <fstream>

#include "driver/entry.hpp"
#include "graph/graph.hpp"

namespace cuspid::cpu::driver {
namespace {

// In the order of CUgraphNodeType.
constexpr std::array type_labels{
    "KERNEL",       "MEMCPY",       "MEMSET",           "HOST",           "GRAPH",     "EMPTY",
    "EVENT_WAIT",   "EVENT_RECORD", "EXT_SEMAS_SIGNAL", "EXT_SEMAS_WAIT", "MEM_ALLOC", "MEM_FREE",
    "BATCH_MEM_OP", "CONDITIONAL"};
constexpr std::array condition_labels{"IF", "WHILE", "SWITCH"};

void draw(std::ostream& out, const Graph& graph, bool with_handles) {
  out << "subgraph cluster_" << graph.id() << " {\n";
  for (const auto& [id, node] : graph.nodes) {
    const Action& action = node->action;
    out << "node_" << id << " [shape=box, label=\"" << type_labels[action.type];
    if (action.condition) out << "\\n" << condition_labels[action.condition_type];
    if (const std::string label = action.task ? action.task->label() : ""; !label.empty())
      out << "\\n" << label;
    if (with_handles) out << "\\n" << node->handle();
    out << "\"];\n";
    for (const auto& [serial, edge] : node->incoming)
      out << "node_" << edge.from->id() << " -> node_" << id << ";\n";
  }
  out << "}\n";
  for (const auto& [id, node] : graph.nodes) {
    for (const auto& body : node->bodies) draw(out, *body, with_handles);
  }
}

}  // namespace

CPU_ENTRY(cuGraphDebugDotPrint, 11030, CUgraph handle, const char* path, unsigned flags) {
  const Graph& graph = get<Graph>(handle);
  std::ofstream file(&at(path));
  file << "digraph dot {\n";
  draw(file, graph, (flags & (CU_GRAPH_DEBUG_DOT_FLAGS_HANDLES | CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE)) != 0);
  if (!(file << "}\n" << std::flush)) fail(CUDA_ERROR_OPERATING_SYSTEM, "'", path, "' cannot be written");
}

}  // namespace cuspid::cpu::driver
