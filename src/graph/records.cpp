#include "graph/records.hpp"

#include <algorithm>

namespace cuspid::detail {

bool GraphRecord::holds(const GraphRecord& inner) const {
  return std::ranges::any_of(nodes, [&](const auto& node) {
    return std::ranges::any_of(node.second->children, [&](const auto& child) {
      return child.get() == &inner || child->holds(inner);
    });
  });
}

void GraphRecord::invalidate() {
  handle = nullptr;
  for (const auto& [_, node] : nodes) node->invalidate();
  nodes.clear();
  operands.forget();
}

void GraphRecord::release_operands() {
  operands.release_all(handle);
  for (const auto& [_, node] : nodes) {
    for (const auto& child : node->children) child->release_operands();
  }
}

void NodeRecord::invalidate() {
  handle = nullptr;
  invalidate_children();
}

void NodeRecord::invalidate_children() {
  for (const auto& child : children) child->invalidate();
  children.clear();
}

GraphDefinition GraphAccess::make(CUgraph handle, std::optional<Context> context) {
  const auto tree = std::make_shared<GraphTree>();
  tree->root = std::make_shared<GraphRecord>(handle, std::move(context));
  return {tree, tree->root};
}

GraphNode GraphAccess::new_node(const GraphDefinition& graph, CUgraphNode handle, CUgraphNodeType type) {
  auto made = std::make_shared<NodeRecord>(handle, static_cast<NodeType>(type));
  record(graph).nodes.insert_or_assign(handle, made);
  return {graph, std::move(made)};
}

GraphNode GraphAccess::node(const GraphDefinition& graph, CUgraphNode handle) {
  const auto& nodes = record(graph).nodes;
  if (const auto known = nodes.find(handle); known != nodes.end()) return {graph, known->second};
  CUgraphNodeType type{};
  CUSPID_CU(cuGraphNodeGetType, handle, &type);
  GraphNode found = new_node(graph, handle, type);
  if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL && driver_version() >= Version{13, 2}) {
    CUgraphNodeParams params{};
    CUSPID_CU(cuGraphNodeGetParams, handle, &params);
    describe_conditional(found, params.conditional);
  }
  return found;
}

std::vector<GraphNode> GraphAccess::nodes(const GraphDefinition& graph,
                                          std::span<const CUgraphNode> handles) {
  std::vector<GraphNode> found;
  found.reserve(handles.size());
  for (CUgraphNode handle : handles) found.push_back(node(graph, handle));
  return found;
}

std::vector<CUgraphNode> node_handles(CUgraph graph) {
  std::size_t count = 0;
  CUSPID_CU(cuGraphGetNodes, graph, nullptr, &count);
  std::vector<CUgraphNode> handles(count);
  if (count != 0) CUSPID_CU(cuGraphGetNodes, graph, handles.data(), &count);
  return handles;
}

void describe_conditional(const GraphNode& node, const CUDA_CONDITIONAL_NODE_PARAMS& params) {
  NodeRecord& record = GraphAccess::record(node);
  record.conditional = {static_cast<work::ConditionalKind>(params.type), {params.handle}, params.size};
  const Context context = context_of(node);
  for (CUgraph body : std::span(params.phGraph_out, params.size))
    record.children.push_back(std::make_shared<GraphRecord>(body, context));
}

GraphLock::GraphLock(const GraphDefinition& graph, const Work* work)
    : lock_(GraphAccess::tree(graph).mutex, std::defer_lock) {
  if (const auto* embed = std::get_if<work::Embed>(work)) {
    embedded_lock_ = {GraphAccess::tree(embed->graph).mutex, std::defer_lock};
    std::lock(lock_, embedded_lock_);
  } else {
    lock_.lock();
  }
}

std::optional<work::Embed> copy_if_related(const Work& work, const GraphDefinition& destination) {
  const auto* embed = std::get_if<work::Embed>(&work);
  if (embed == nullptr || &GraphAccess::tree(embed->graph) != &GraphAccess::tree(destination))
    return std::nullopt;
  return work::Embed{embed->graph.clone()};
}

CUgraph checked_handle(const GraphDefinition& graph) {
  if (graph.is_valid() && !GraphAccess::tree(graph).is_abandoned) return graph.native();
  throw std::runtime_error(
      "invalid GraphDefinition: it is no longer valid, as its node was destroyed or updated, or its capture "
      "failed");
}

CUgraphNode checked_handle(const GraphNode& node) {
  if (CUgraphNode handle = node.native()) return handle;
  throw std::runtime_error(node.graph().is_valid()
                               ? "GraphNode has been destroyed"
                               : "GraphNode has been destroyed with its graph, which is no longer valid");
}

CUgraph finished_handle(const GraphDefinition& graph) {
  CUgraph handle = checked_handle(graph);
  if (GraphAccess::tree(graph).open_captures != 0) {
    throw std::runtime_error(
        "Graph has not finished building: end the building of it and of every conditional body first");
  }
  return handle;
}

Context context_of(const GraphDefinition& graph) {
  const auto& bound = GraphAccess::record(graph).context;
  return bound ? *bound : Stream::legacy_default().context();
}

Context context_of(const GraphNode& node) {
  const auto& own = GraphAccess::record(node).context;
  return own ? *own : context_of(node.graph());
}

}  // namespace cuspid::detail
