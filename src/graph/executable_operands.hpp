#pragma once

#include <atomic>
#include <unordered_map>

#include "cuspid/stream.hpp"
#include "loader/entries/graph.hpp"

namespace cuspid::detail {

/// What a Graph keeps alive, each operand until the launches that use it have ended.
///
/// The driver would do this for user objects. But an executable that has any takes two to six times as long
/// to launch, and driver 580 never frees 208 bytes of it.
///
/// All but note_use() and marks_launches() need the Graph's lock.
class ExecutableOperands {
 public:
  using Owners = std::unordered_map<const void*, Owner>;

  ExecutableOperands(Context context, bool is_for_device)
      : context_(std::move(context)), is_for_device_(is_for_device) {}

  /// Notes that the executable is about to be launched, or that its handle is given to someone who may do so.
  void note_use() noexcept {
    if (!is_used_) is_used_ = true;
  }

  /// Whether each launch must be followed by an event for mark_launch().
  [[nodiscard]] bool marks_launches() const noexcept {
    return marks_launches_.load(std::memory_order_relaxed);
  }
  void mark_launch(const Event& end) { last_launch_ = end; }

  /// These follow the driver's instantiation or update, and its update of one node.
  void replace_all(CUgraphExec executable, Owners operands);
  void replace(CUgraphNode node, Owners operands);

  /// Comes before the executable is destroyed.
  void release(CUgraphExec executable) noexcept;

 private:
  void mark_every_launch(CUgraphExec executable);
  void retire(Owners operands) const;

  const Context context_;
  const bool is_for_device_;
  Owners of_graph_;
  std::unordered_map<CUgraphNode, Owners> of_nodes_;
  std::atomic<bool> is_used_ = false;
  std::atomic<bool> marks_launches_ = false;
  std::optional<Event> last_launch_;  // The driver runs the launches of one graph in order.
  std::optional<Stream> upload_stream_;
};

}  // namespace cuspid::detail
