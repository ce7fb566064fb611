#pragma once

#include <optional>

#include "cuspid/graph_work.hpp"

struct CUgraphExec_st;

namespace cuspid {

namespace detail {
struct GraphState;
}

struct GraphOptions {
  bool auto_free_on_launch = false;          ///< Free what the last launch allocated before the next.
  std::optional<Stream> upload_stream = {};  ///< Upload on this stream at once.
  bool device_launch = false;                ///< Allow a kernel to launch the graph.
  bool use_node_priority = false;            ///< Use each node's priority instead of the stream's.
};

/// A graph that is ready to launch. What it uses stays alive until it and its launches have ended.
class CUSPID_API Graph : public Handle<Graph, detail::GraphState, CUgraphExec_st*> {
 public:
  static constexpr const char* class_name = "Graph";
  using Handle::Handle;

  /// Later edits of `definition` do not change the Graph.
  explicit Graph(const GraphDefinition& definition, const GraphOptions& options = {});

  /// Launches made through the driver's handle keep what they use alive too.
  [[nodiscard]] CUgraphExec_st* native() const noexcept;
  [[nodiscard]] CUgraphExec_st* checked_native() const;

  void launch(const Stream& stream) const;
  /// Does the set-up that the first launch would otherwise do.
  void upload(const Stream& stream) const;

  /// Takes the parameters of a graph of the same shape. Launches already queued keep the old ones.
  void update(const GraphDefinition& source) const;
  /// As that, for one node of the definition that was instantiated, which itself stays as it is.
  void update(const GraphNode& node, const Work& work) const;

  /// A disabled kernel, copy or fill does nothing.
  void set_enabled(const GraphNode& node, bool enabled) const;
  [[nodiscard]] bool is_enabled(const GraphNode& node) const;
  /// Throws unless `node` is one that the three calls above take.
  void check_contains(const GraphNode& node) const;

  /// The number that the driver and its tools know it by. Needs driver 13.1.
  [[nodiscard]] unsigned id() const;
  /// What the Graph was instantiated from, or last updated from.
  [[nodiscard]] GraphDefinition definition() const;
};

}  // namespace cuspid
