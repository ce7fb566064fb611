#include "cuspid/graph.hpp"

#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "graph/driver_node.hpp"
#include "graph/graph_state.hpp"
#include "graph/host_function.hpp"
#include "order/enqueue.hpp"
#include "order/suspects.hpp"

namespace cuspid {

namespace {

using detail::GraphAccess;
using Owners = detail::ExecutableOperands::Owners;

/// Locks a Graph. Take it after the GraphLock of a definition.
class StateLock {
 public:
  explicit StateLock(detail::GraphState& state) : lock_(state.mutex) {}

 private:
  native::HostUnlocked unlocked_;
  std::scoped_lock<std::mutex> lock_;
};

const char* explain(CUgraphInstantiateResult result) {
  switch (result) {
    case CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE:
      return "its structure is invalid, for example because its edges form a cycle";
    case CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED:
      return "it has a node that a conditional body, or a graph for device launch, cannot have";
    case CUDA_GRAPH_INSTANTIATE_MULTIPLE_CTXS_NOT_SUPPORTED:
      return "its nodes belong to more than one context";
    case CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED:
      return "one of its conditions has no conditional node";
    default:
      return "the driver gave no reason; a graph that allocates or has conditional nodes can have only one "
             "Graph at a time";
  }
}

const char* explain(CUgraphExecUpdateResult result) {
  switch (result) {
    case CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED:
      return "the nodes or edges differ (CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED)";
    case CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED:
      return "a node is of another type (CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED)";
    case CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED:
      return "a parameter that is fixed differs (CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED)";
    case CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED:
      return "a node cannot be updated at all (CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED)";
    case CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE:
      return "a kernel cannot replace the old one (CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE)";
    case CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED:
      return "the attributes of a kernel node differ (CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED)";
    default: return "the driver gave no reason (CU_GRAPH_EXEC_UPDATE_ERROR)";
  }
}

CUDA_GRAPH_INSTANTIATE_PARAMS instantiate_params(const GraphOptions& options) {
  if (options.auto_free_on_launch && options.device_launch) {
    detail::throw_status(CUDA_ERROR_INVALID_VALUE,
                         "auto_free_on_launch and device_launch cannot be combined");
  }
  CUDA_GRAPH_INSTANTIATE_PARAMS params{};
  if (options.auto_free_on_launch) params.flags |= CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
  if (options.device_launch) params.flags |= CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
  if (options.use_node_priority) params.flags |= CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
  if (options.upload_stream) {
    params.flags |= CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    params.hUploadStream = detail::handle_of(*options.upload_stream);
  }
  return params;
}

bool allocates_or_frees(CUgraph graph) {
  return std::ranges::any_of(detail::node_handles(graph), [](CUgraphNode node) {
    CUgraphNodeType type{};
    CUSPID_CU(cuGraphNodeGetType, node, &type);
    return type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE;
  });
}

/// Runs `read`, in which the driver reads `source` into the executable, and returns its operands.
template <class Read>
Owners read_definition(const detail::GraphState& state, const GraphDefinition& source, const Read& read) {
  Owners owners;
  std::optional<detail::DetachedOperands> detached;
  for (const auto& held : detached.emplace(source).all()) detail::ExecutableOperands::add(owners, held);
  if (state.operands.has_user_objects) detached.reset();
  read();
  return owners;
}

Graph instantiate(const GraphDefinition& definition, const GraphOptions& options) {
  CUDA_GRAPH_INSTANTIATE_PARAMS params = instantiate_params(options);
  auto state = detail::make_callback_safe<detail::GraphState>(definition, options.device_launch);
  const detail::GraphLock lock(definition);
  const detail::ContextScope scope(detail::context_of(definition));
  const detail::RelaxedCaptureScope relaxed;
  CUgraph source = detail::finished_handle(definition);
  // ExecutableOperands uploads the graph, which would map its memory again or disturb a launch from a kernel.
  state->operands.has_user_objects = options.device_launch || allocates_or_frees(source);
  CUgraphExec handle = nullptr;
  Owners operands = read_definition(*state, definition, [&] {
    const CUresult status = CUSPID_CU_STATUS(cuGraphInstantiateWithParams, &handle, source, &params);
    if (status != CUDA_SUCCESS)
      detail::throw_status(status, concat("the graph cannot be instantiated: ", explain(params.result_out)));
  });
  state->handle = handle;
  state->operands.replace_all(handle, std::move(operands));
  return {std::move(state), handle};
}

void check_launch(CUresult status) {
  if (status == CUDA_ERROR_INVALID_VALUE) [[unlikely]] {
    detail::throw_status(status,
                         "cuGraphLaunch failed: if the graph allocates memory, free what its last launch "
                         "allocated, or instantiate it with auto_free_on_launch");
  }
  detail::check(status, "cuGraphLaunch");
}

}  // namespace

detail::GraphState::~GraphState() {
  if (handle == nullptr || driver_is_gone()) return;
  const native::HostUnlocked unlocked;
  leave_definition();
  operands.release(handle);
  CUSPID_CU_RELEASE(cuGraphExecDestroy, handle);
}

Graph::Graph(const GraphDefinition& definition, const GraphOptions& options)
    : Graph(instantiate(definition, options)) {}

CUgraphExec Graph::native() const noexcept { return is_closed() ? nullptr : checked_native(); }

CUgraphExec Graph::checked_native() const {
  state().operands.note_unmarked_launch();
  state().launches.is_exposed = true;
  return Handle::native();
}

void Graph::launch(const Stream& stream) const {
  detail::GraphState& graph = state();
  const detail::Enqueue enqueue(stream);
  if (enqueue.timeline() == nullptr) [[unlikely]]
    throw std::runtime_error(
        "a Graph cannot be launched on a capturing stream; embed its definition instead");
  std::optional<StateLock> lock(std::in_place, graph);
  std::optional<Event> mark;
  if (graph.operands.marks_next_launch()) [[unlikely]] {
    mark.emplace(stream.context());
  } else {
    graph.operands.note_unmarked_launch();
  }
  bool has_foreign_arrays = false;
  const auto operands = [&](const auto& visit) {
    visit(detail::Operand{.usage = &graph.launches});
    graph.operands.for_each([&](const detail::ExecutableOperands::Kept& kept) {
      if (kept.use.is_followed()) visit(kept.use);
      if (kept.use.is_host_function) {
        visit(detail::Operand{.usage = &detail::queued_callbacks()});
        // A GraphCensus cannot see the driver's share.
        if (graph.operands.has_user_objects)
          visit(detail::Operand{.owner = &kept.owner, .outlives_work = true});
      }
      has_foreign_arrays |= kept.use.producer.library != nullptr;
    });
  };
  enqueue.run_with(detail::WorkKind::kernel, operands, [&](const detail::Queue& queue) {
    check_launch(CUSPID_ENQUEUE_STATUS(queue, cuGraphLaunch, graph.handle, queue.stream()));
  });
  static auto& suspect = *new detail::Suspect("the kernels of a graph");
  suspect.note_queued(enqueue.timeline());
  if (mark) [[unlikely]] {
    stream.record(*mark);
    graph.operands.mark_launch(*mark);
  }
  if (!has_foreign_arrays) return;
  std::vector<detail::ExecutableOperands::Kept> written;
  graph.operands.for_each([&](const detail::ExecutableOperands::Kept& kept) {
    if (kept.use.producer.library != nullptr && kept.use.access == detail::Access::write)
      written.push_back(kept);
  });
  lock.reset();  // The library may need its language's lock.
  for (const auto& [owner, use] : written) use.producer.library->note_write(owner);
}

void Graph::upload(const Stream& stream) const {
  const detail::StreamScope scope(stream);
  CUSPID_CU(cuGraphUpload, state().handle, scope.handle());
}

void Graph::update(const GraphDefinition& source) const {
  detail::GraphState& graph = state();
  GraphDefinition replaced = source;  // Dropped after the locks.
  const detail::GraphLock source_lock(source);
  const StateLock lock(graph);
  const detail::ContextScope scope(detail::context_of(source));
  Owners operands = read_definition(graph, source, [&] {
    CUgraphExecUpdateResultInfo info{};
    const CUresult status =
        CUSPID_CU_STATUS(cuGraphExecUpdate, graph.handle, detail::finished_handle(source), &info);
    if (status == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE)
      detail::throw_status(status, concat("Graph update failed: ", explain(info.result)));
    detail::check(status, "cuGraphExecUpdate");
  });
  graph.leave_definition();
  std::swap(graph.definition, replaced);
  graph.operands.replace_all(graph.handle, std::move(operands));
}

void Graph::check_contains(const GraphNode& node) const {
  const Owner original = state().original.lock();
  detail::checked_handle(node);
  if (original.get() != &GraphAccess::tree(node.graph()))
    throw std::invalid_argument(
        "the node is not part of the definition that this Graph was instantiated from");
}

void Graph::update(const GraphNode& node, const Work& work) const {
  detail::GraphState& graph = state();
  const detail::GraphLock definition_lock(node.graph(), &work);
  check_contains(node);
  const Context context = detail::context_of(node);
  detail::DriverNode made(work, context);
  made.check_can_replace(node);
  if (const auto* launch = std::get_if<work::Launch>(&work)) {
    const LaunchConfig& config = launch->config;
    const LaunchConfig fixed = detail::attributes_of(node);
    if (config.cluster != fixed.cluster || config.is_cooperative != fixed.is_cooperative ||
        config.attributes != fixed.attributes) {
      throw std::invalid_argument(
          "a node's cluster, is_cooperative and attributes cannot change in a Graph; instantiate it again");
    }
  }
  Owners operands;
  for (const auto& [operand, _] : made.operands()) detail::ExecutableOperands::add(operands, operand);
  const StateLock lock(graph);
  made.check(CUSPID_CU_STATUS(cuGraphExecNodeSetParams, graph.handle, node.native(), made.params()),
             "cuGraphExecNodeSetParams");
  graph.operands.replace(graph.handle, graph.launches.is_exposed, node.native(), std::move(operands));
}

void Graph::set_enabled(const GraphNode& node, bool enabled) const {
  const detail::GraphLock definition_lock(node.graph());
  check_contains(node);
  const StateLock lock(state());
  const detail::ContextScope scope(detail::context_of(node));
  CUSPID_CU(cuGraphNodeSetEnabled, state().handle, node.native(), enabled ? 1 : 0);
}

bool Graph::is_enabled(const GraphNode& node) const {
  const detail::GraphLock definition_lock(node.graph());
  check_contains(node);
  const StateLock lock(state());
  unsigned enabled = 0;
  CUSPID_CU(cuGraphNodeGetEnabled, state().handle, node.native(), &enabled);
  return enabled != 0;
}

GraphDefinition Graph::definition() const {
  const StateLock lock(state());
  return state().definition;
}

}  // namespace cuspid
