#include <fstream>
#include <unordered_set>

#include "cuspid/error.hpp"
#include "cuspid/graph_definition.hpp"
#include "graph/driver_node.hpp"

namespace cuspid {
namespace {

using detail::GraphAccess;

GraphDefinition adopt_graph(CUgraph handle, std::optional<Context> context) {
  GraphDefinition graph = GraphAccess::make(handle, std::move(context));
  GraphAccess::tree(graph).owned = handle;
  return graph;
}

CUgraph create_graph() {
  CUgraph handle = nullptr;
  CUSPID_CU(cuGraphCreate, &handle, 0);
  return handle;
}

/// Without repeats, and in the order given: an update pairs the nodes of two graphs by the order of edges.
std::vector<CUgraphNode> dependency_handles(const GraphDefinition& graph, std::span<const GraphNode> nodes) {
  std::vector<CUgraphNode> handles;
  std::unordered_set<CUgraphNode> seen;
  for (const GraphNode& node : nodes) {
    if (node.graph() != graph) throw InvalidValue("a node can only wait for nodes of its own graph");
    CUgraphNode handle = detail::checked_handle(node);
    if (nodes.size() == 1 || seen.insert(handle).second) handles.push_back(handle);
  }
  return handles;
}

}  // namespace

GraphDefinition::GraphDefinition() : GraphDefinition(adopt_graph(create_graph(), std::nullopt)) {}
GraphDefinition::GraphDefinition(const Context& context)
    : GraphDefinition(adopt_graph(create_graph(), context)) {}

CUgraph GraphDefinition::native() const noexcept { return record_->handle; }

GraphNode GraphDefinition::add(const Work& work, std::span<const GraphNode> after) const {
  if (const auto copy = detail::copy_if_related(work, *this)) return add(*copy, after);
  const detail::GraphLock lock(*this, &work);
  const std::vector<CUgraphNode> dependencies = dependency_handles(*this, after);
  CUgraph graph = detail::checked_handle(*this);
  const Context context = detail::context_of(*this);
  detail::DriverNode made(work, context);
  detail::PendingUses uses(*this, made);
  CUgraphNode handle = nullptr;
  made.check(CUSPID_CU_STATUS(cuGraphAddNode, &handle, graph, dependencies.data(), nullptr,
                              dependencies.size(), made.params()),
             "cuGraphAddNode");
  GraphNode node = GraphAccess::new_node(*this, handle, made.params()->type);
  uses.commit(node);
  GraphAccess::record(node).context = context;
  made.set_attributes(node);
  if (node.type() == NodeType::conditional) detail::describe_conditional(node, made.params()->conditional);
  return node;
}

GraphCondition GraphDefinition::create_condition(std::optional<unsigned> default_value) const {
  const detail::GraphLock lock(*this);
  const Context context = detail::context_of(*this);
  const detail::ContextScope scope(context);
  CUgraphConditionalHandle handle = 0;
  CUSPID_CU(cuGraphConditionalHandleCreate, &handle, detail::checked_handle(*this), context.native(),
            default_value.value_or(0), default_value ? CU_GRAPH_COND_ASSIGN_DEFAULT : 0);
  return {handle};
}

std::vector<GraphNode> GraphDefinition::nodes() const {
  const detail::GraphLock lock(*this);
  return GraphAccess::nodes(*this, detail::node_handles(detail::checked_handle(*this)));
}

std::vector<std::pair<GraphNode, GraphNode>> GraphDefinition::edges() const {
  const detail::GraphLock lock(*this);
  std::size_t count = 0;
  CUSPID_CU(cuGraphGetEdges, detail::checked_handle(*this), nullptr, nullptr, nullptr, &count);
  std::vector<CUgraphNode> from(count);
  std::vector<CUgraphNode> to(count);
  std::vector<CUgraphEdgeData> data(count);
  if (count != 0) CUSPID_CU(cuGraphGetEdges, native(), from.data(), to.data(), data.data(), &count);
  std::vector<std::pair<GraphNode, GraphNode>> edges;
  edges.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    edges.emplace_back(GraphAccess::node(*this, from[i]), GraphAccess::node(*this, to[i]));
  return edges;
}

GraphDefinition GraphDefinition::clone() const {
  const detail::GraphLock lock(*this);
  const detail::DetachedOperands operands(*this);
  CUgraph copy = nullptr;
  const CUresult status = CUSPID_CU_STATUS(cuGraphClone, &copy, native());
  if (status == CUDA_ERROR_NOT_SUPPORTED)
    detail::throw_status(status, "a graph that allocates, frees or has conditional nodes cannot be cloned");
  detail::check(status, "cuGraphClone");
  GraphDefinition made = adopt_graph(copy, record_->context);
  for (const auto& held : operands.all()) made.record_->operands.hold(copy, held);
  return made;
}

void GraphDefinition::debug_dot_print(const std::filesystem::path& path, unsigned flags) const {
  const detail::GraphLock lock(*this);
  CUgraph graph = detail::checked_handle(*this);
  if (path.string().find('\0') != std::string::npos)
    throw std::invalid_argument("the path holds a NUL character");
  if (!std::ofstream(path)) {  // The driver would not say what is wrong with it.
    throw std::filesystem::filesystem_error("cannot write the graph", path, {errno, std::generic_category()});
  }
  CUSPID_CU(cuGraphDebugDotPrint, graph, path.string().c_str(), flags);
}

}  // namespace cuspid
