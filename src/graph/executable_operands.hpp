#pragma once

#include <atomic>
#include <unordered_map>

#include "cuspid/stream.hpp"
#include "graph/operands.hpp"

namespace cuspid::detail {

/// What a Graph keeps alive, each operand until the launches that use it have ended.
///
/// The driver would do this for user objects. But an executable that has any takes two to ten times as long
/// to launch, and driver 580 never frees 208 bytes of it. So an event marks the end of the launches instead.
/// It follows the launch itself while each instantiation or update is launched once, and every launch after
/// the update of one node. Other launches cost nothing, and are marked together when an operand is to go.
///
/// All but note_unmarked_launch() need the Graph's lock.
class ExecutableOperands {
 public:
  struct Kept {
    Owner owner;
    Operand use;  ///< Without an owner.

    bool operator==(const Kept&) const = default;
  };
  using Owners = std::unordered_map<const void*, Kept>;

  static void add(Owners& owners, const Operand& operand);

  ExecutableOperands(Context context, bool is_for_device)
      : is_for_device_(is_for_device), context_(std::move(context)) {}

  /// Comes before a launch that no event follows, or before the handle is given to someone who may make one.
  void note_unmarked_launch() noexcept {
    if (!has_unmarked_launches_) has_unmarked_launches_ = true;
  }

  [[nodiscard]] bool marks_next_launch() const noexcept {
    return marks_next_launch_.load(std::memory_order_relaxed);
  }
  void mark_launch(const Event& end);

  /// Calls `visit` with each Kept. One whose node was replaced stays until the next update of the whole
  /// graph.
  template <class Visit>
  [[gnu::always_inline]] void for_each(const Visit& visit) const {
    for (const auto& [_, kept] : of_graph_) visit(kept);
    for (const auto& [node, of_node] : of_nodes_) {
      for (const auto& [_, kept] : of_node) visit(kept);
    }
  }

  /// These follow the driver's instantiation or update, and its update of one node.
  void replace_all(CUgraphExec executable, Owners operands);
  /// `is_exposed` says that other code may have launched the executable.
  void replace(CUgraphExec executable, bool is_exposed, CUgraphNode node, Owners operands);

  /// Comes before the executable is destroyed.
  void release(CUgraphExec executable) noexcept;

  /// Set if the driver keeps the operands of the whole graph, which must then never be uploaded.
  bool has_user_objects = false;

 private:
  void mark_every_launch(CUgraphExec executable);
  void retire(Owners operands) const;

  // A launch reads only the first two.
  std::atomic<bool> has_unmarked_launches_ = false;
  std::atomic<bool> marks_next_launch_ = false;
  const bool is_for_device_;
  const Context context_;
  Owners of_graph_;
  std::unordered_map<CUgraphNode, Owners> of_nodes_;
  std::optional<Event> last_launch_;  // The driver runs the launches of one graph in order.
  std::optional<Stream> upload_stream_;
};

}  // namespace cuspid::detail
