#include "graph/detached_operands.hpp"

namespace cuspid::detail {

DetachedOperands::DetachedOperands(const GraphDefinition& graph)
    : DetachedOperands() {  // Delegating lets the destructor undo a part.
  finished_handle(graph);
  // The operands of a copied child belong to a graph around it.
  detach(*GraphAccess::tree(graph).root);
}

void DetachedOperands::detach(GraphRecord& graph) {
  graphs_.push_back(&graph);
  graph.operands.detach(graph.handle, detached_);
  for (const auto& [_, node] : graph.nodes) {
    for (const auto& child : node->children) detach(*child);
  }
}

DetachedOperands::~DetachedOperands() {
  for (GraphRecord* graph : graphs_) graph->operands.reattach(graph->handle);
}

}  // namespace cuspid::detail
