// Captures that build a graph.

#include <algorithm>

#include "context/capture.hpp"
#include "driver/entry.hpp"
#include "graph/graph.hpp"

namespace cuspid::cpu::driver {
namespace {

class GraphCapture final : public Capture {
 public:
  GraphCapture(CUstreamCaptureMode mode, Graph& graph, bool owns_graph)
      : Capture(mode), graph_(graph.shared_from_this()), owns_graph_(owns_graph) {
    graph.is_being_captured = true;
  }

  [[nodiscard]] Graph& graph() const { return *graph_; }

  /// Nodes that a stream was told to forget need not be joined.
  void excuse(const std::vector<CUgraphNode>& nodes) {
    excused_.insert(excused_.end(), nodes.begin(), nodes.end());
  }

  /// Closes the capture, and returns the graph unless that fails.
  CUgraph end() {
    const auto kept = shared_from_this();
    try {
      check();
      if (!is_joined())
        fail(CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
             "a stream that joined the capture has work that the first stream does not wait for");
    } catch (const Failure&) {
      owns_graph_ = graph_->parent == nullptr;  // A GPU's driver destroys even a graph that it was lent.
      close();
      throw;
    }
    CUgraph result = graph_->handle();
    owns_graph_ = false;
    close();
    return result;
  }

 private:
  CUgraphNode add_node(SharedTask task, const Frontier& dependencies) override {
    const CUgraphNodeType type = task->node_params().type;
    return graph_->add({type, std::move(task)}, dependencies.nodes, dependencies.edges.data()).handle();
  }

  void let_go() override {
    graph_->is_being_captured = false;
    if (owns_graph_) withdraw(*graph_);
    graph_.reset();
  }

  [[nodiscard]] bool is_joined() const {
    std::vector<CUgraphNode> pending = streams().front()->frontier.nodes;
    pending.insert(pending.end(), excused_.begin(), excused_.end());
    std::unordered_set<CUgraphNode> reached;
    while (!pending.empty()) {
      const Node* node = find<Node>(pending.back());
      const bool is_new = reached.insert(pending.back()).second;
      pending.pop_back();
      if (!is_new || node == nullptr) continue;
      for (const auto& [serial, edge] : node->incoming) pending.push_back(edge.from->handle());
    }
    return std::ranges::all_of(streams(), [&](const auto& stream) {
      return std::ranges::all_of(stream->frontier.nodes,
                                 [&](CUgraphNode node) { return reached.contains(node); });
    });
  }

  std::shared_ptr<Graph> graph_;
  bool owns_graph_;
  std::vector<CUgraphNode> excused_;
};

Stream& stream_to_capture(CUstream handle, CUstreamCaptureMode mode) {
  Stream& stream = find_stream(handle);
  stream.context->check();
  require(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, "there is no capture mode ", mode);
  if (stream.is_legacy())
    fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy default stream cannot capture");
  if (stream.capture) fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is already capturing");
  return stream;
}

GraphCapture& capture_of(const Stream& stream) {
  if (!stream.capture) fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
  return static_cast<GraphCapture&>(*stream.capture);
}

Frontier frontier_in(const Graph& graph, const CUgraphNode* nodes, const CUgraphEdgeData* edges,
                     std::size_t count) {
  for (CUgraphNode node : items(nodes, count)) static_cast<void>(graph.member(node));
  Frontier frontier;
  frontier.add(nodes, edges, count);
  return frontier;
}

}  // namespace

CPU_ENTRY(cuStreamBeginCapture, 10010, CUstream handle, CUstreamCaptureMode mode) {
  Stream& stream = stream_to_capture(handle, mode);
  std::make_shared<GraphCapture>(mode, create<Graph>(), true)->begin(stream, {});
}

CPU_ENTRY(cuStreamBeginCaptureToGraph, 12030, CUstream handle, CUgraph graph_handle, const CUgraphNode* nodes,
          const CUgraphEdgeData* edges, std::size_t count, CUstreamCaptureMode mode) {
  Stream& stream = stream_to_capture(handle, mode);
  Graph& graph = get<Graph>(graph_handle);
  if (graph.is_being_captured) fail(CUDA_ERROR_ILLEGAL_STATE, "the graph is already being captured");
  Frontier frontier = frontier_in(graph, nodes, edges, count);
  std::make_shared<GraphCapture>(mode, graph, false)->begin(stream, std::move(frontier));
}

CPU_ENTRY(cuStreamEndCapture, 10000, CUstream handle, CUgraph* graph) {
  store_if_asked(graph, nullptr);
  const Stream& stream = find_stream(handle);
  GraphCapture& capture = capture_of(stream);
  if (!capture.began_on(stream)) {
    spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "a capture must end on the stream where it began");
  }
  if (capture.mode() != CU_STREAM_CAPTURE_MODE_RELAXED && !capture.began_on_this_thread()) {
    capture.close();
    fail(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
         "a capture must end on the thread where it began, unless its mode is relaxed");
  }
  store_if_asked(graph, capture.end());
}

CPU_ENTRY(cuStreamGetCaptureInfo, 12030, CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
          CUgraph* graph, const CUgraphNode** nodes, const CUgraphEdgeData** edges, std::size_t* count) {
  const Stream& stream = find_stream(handle);
  at(status) = capture_status(stream);
  if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;
  store_if_asked(id, stream.capture->id());
  store_if_asked(graph, capture_of(stream).graph().handle());
  store_if_asked(nodes, stream.frontier.nodes.data());
  store_if_asked(edges, stream.frontier.edges.data());
  store_if_asked(count, stream.frontier.nodes.size());
}

CPU_ENTRY(cuStreamUpdateCaptureDependencies, 12030, CUstream handle, CUgraphNode* nodes,
          const CUgraphEdgeData* edges, std::size_t count, unsigned flags) {
  Stream& stream = stream_for_work(handle);
  GraphCapture& capture = capture_of(stream);
  require(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES, "the flags ", flags, " are unknown");
  const Frontier given = frontier_in(capture.graph(), nodes, edges, count);
  if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) capture.excuse(std::exchange(stream.frontier, {}).nodes);
  stream.frontier.add(given.nodes.data(), given.edges.data(), given.nodes.size());
}

}  // namespace cuspid::cpu::driver
