#pragma once

// What the library knows of a driver graph beyond what the driver can tell.

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "cuspid/graph_work.hpp"
#include "graph/operands.hpp"

namespace cuspid::detail {

/// A conditional body whose capture was invalidated and has not been ended in the driver yet.
struct FailedBody {
  std::shared_ptr<GraphRecord> graph;
  Stream stream;
  std::vector<Stream> forks;
};

/// A top-level graph with all the graphs nested in it, which live and die with it and share its lock.
struct GraphTree {
  std::recursive_mutex mutex;
  CUgraph owned = nullptr;  // Null while a capture owns it.
  int open_captures = 0;
  std::shared_ptr<GraphRecord> root;
  std::vector<FailedBody> failed_bodies;
  bool is_abandoned = false;  // A body has failed, so the driver can neither use nor destroy the graph.
  std::atomic<bool> is_exposed = false;  // Other code may have its user objects.

  ~GraphTree() {
    if (owned != nullptr && !is_abandoned) CUSPID_CU_RELEASE(cuGraphDestroy, owned);
  }
};

struct GraphRecord {
  std::atomic<CUgraph> handle;
  std::optional<Context> context;
  Operands operands = {};
  std::unordered_map<CUgraphNode, std::shared_ptr<NodeRecord>> nodes = {};  // Those met so far.

  /// Whether `inner` is nested in this graph, at any depth.
  [[nodiscard]] bool holds(const GraphRecord& inner) const;
  /// Notes that the driver has destroyed the graph.
  void invalidate();
  /// Lets go of the operands of this graph and those nested in it.
  void release_operands();
};

/// One operand of a node, by its key in Operands.
struct OperandUse {
  const void* key;
  std::size_t size;
};

struct NodeRecord {
  std::atomic<CUgraphNode> handle;
  NodeType type;
  std::optional<Context> context = {};
  std::vector<OperandUse> uses = {};  // Empty if the node was captured or copied.
  std::vector<std::shared_ptr<GraphRecord>> children = {};
  std::optional<work::Conditional> conditional = {};
  std::unique_ptr<LaunchAttributes> attributes = nullptr;  // The driver cannot tell which of them were set.
  void* face = nullptr;

  void invalidate();
  void invalidate_children();
};

/// The private parts of GraphDefinition and GraphNode.
struct GraphAccess {
  static GraphTree& tree(const GraphDefinition& graph) noexcept { return *graph.tree_; }
  static GraphRecord& record(const GraphDefinition& graph) noexcept { return *graph.record_; }
  static std::shared_ptr<GraphRecord> share(const GraphDefinition& graph) noexcept { return graph.record_; }
  static NodeRecord& record(const GraphNode& node) noexcept { return *node.record_; }
  static std::weak_ptr<const void> identity(const GraphDefinition& graph) noexcept { return graph.tree_; }

  /// A top-level graph whose driver graph is not owned yet.
  static GraphDefinition make(CUgraph handle, std::optional<Context> context);
  static GraphDefinition child(const GraphDefinition& parent, std::shared_ptr<GraphRecord> record) {
    return {parent.tree_, std::move(record)};
  }
  /// The node with this handle, which is recorded if it is new. These need the lock.
  static GraphNode node(const GraphDefinition& graph, CUgraphNode handle);
  static std::vector<GraphNode> nodes(const GraphDefinition& graph, std::span<const CUgraphNode> handles);
  static GraphNode new_node(const GraphDefinition& graph, CUgraphNode handle, CUgraphNodeType type);
};

/// Locks a graph, and one that is to be copied into it. The driver's graphs are not safe between threads.
class GraphLock {
 public:
  explicit GraphLock(const GraphDefinition& graph, const Work* work = nullptr);

 private:
  native::HostUnlocked unlocked_;  // The thread that has the lock may be waiting for a host callback.
  std::unique_lock<std::recursive_mutex> lock_;
  std::unique_lock<std::recursive_mutex> embedded_lock_;
};

std::vector<CUgraphNode> node_handles(CUgraph graph);

/// Records the condition and the bodies of a conditional node.
void describe_conditional(const GraphNode& node, const CUDA_CONDITIONAL_NODE_PARAMS& params);

/// The driver crashes on embedding a graph in itself or in a relative, so for such work this gives a clone.
std::optional<work::Embed> copy_if_related(const Work& work, const GraphDefinition& destination);

/// These throw for a graph or node that is gone.
CUgraph checked_handle(const GraphDefinition& graph);
CUgraphNode checked_handle(const GraphNode& node);
/// Also throws while a capture is adding to the graph or to one nested with it.
CUgraph finished_handle(const GraphDefinition& graph);

/// Where a new node of `graph` runs, and where `node` does.
Context context_of(const GraphDefinition& graph);
Context context_of(const GraphNode& node);

}  // namespace cuspid::detail
