#include "graph/executable_operands.hpp"

#include <new>

#include "cuspid/error.hpp"
#include "loader/release_queue.hpp"
#include "order/stream_state.hpp"

namespace cuspid::detail {
namespace {

using Owners = ExecutableOperands::Owners;

/// Operands that go once `end` has happened. The library's thread polls for that, as the driver makes
/// launches wait once a few dozen streams have a callback pending.
struct RetiredOperands {
  Owners operands;
  std::optional<Event> end;

  ~RetiredOperands() {
    if (end && !driver_is_gone() && CUSPID_CU_STATUS(cuEventQuery, end->native()) == CUDA_ERROR_NOT_READY)
      retry_release_later(std::make_shared<RetiredOperands>(std::move(operands), std::move(end)));
  }
};

}  // namespace

void ExecutableOperands::add(Owners& owners, const Operand& operand) {
  if (operand.owner == nullptr || operand.owner->use_count() == 0) return;
  Kept& kept = owners[operand.owner->get()];
  if (kept.owner.use_count() == 0) kept.owner = *operand.owner;
  merge_use(kept.use, operand);
}

void ExecutableOperands::mark_launch(const Event& end) {
  last_launch_ = end;
  marks_next_launch_ = !of_nodes_.empty();
}

// An upload is ordered behind all earlier launches, whoever made them and on whichever stream.
void ExecutableOperands::mark_every_launch(CUgraphExec executable) {
  if (!has_unmarked_launches_) return;
  const RelaxedCaptureScope relaxed;
  if (!upload_stream_) upload_stream_.emplace(context_);
  CUSPID_CU(cuGraphUpload, executable, handle_of(*upload_stream_));
  last_launch_ = upload_stream_->record();
}

void ExecutableOperands::retire(Owners operands) const {
  if (operands.empty()) return;
  retry_release_later(std::make_shared<RetiredOperands>(std::move(operands), last_launch_));
}

void ExecutableOperands::replace_all(CUgraphExec executable, Owners operands) {
  const auto is_dropped = [&](const auto& old) { return !operands.contains(old.first); };
  const bool retires = !has_user_objects && std::ranges::any_of(of_graph_, is_dropped);
  if (retires) mark_every_launch(executable);
  std::swap(of_graph_, operands);
  if (retires) retire(std::move(operands));
  if (is_for_device_) return;
  Owners replaced;
  for (auto& [_, of_node] : std::exchange(of_nodes_, {})) replaced.merge(of_node);
  retire(std::move(replaced));
  marks_next_launch_ = !has_user_objects && !of_graph_.empty() && !has_unmarked_launches_;
}

// An upload takes time for every node, so the update of one makes it only for launches that cannot be seen.
void ExecutableOperands::replace(CUgraphExec executable, bool is_exposed, CUgraphNode node, Owners operands) {
  Owners& kept = of_nodes_[node];
  if (kept == operands) return;
  marks_next_launch_ = true;
  // No event can follow a launch that a kernel makes, or another's of a graph that must not be uploaded.
  if (is_for_device_ || (is_exposed && has_user_objects)) return kept.merge(operands);
  if (is_exposed && !kept.empty()) mark_every_launch(executable);
  retire(std::exchange(kept, std::move(operands)));
}

void ExecutableOperands::release(CUgraphExec executable) noexcept {
  if (has_user_objects) of_graph_.clear();
  const bool needs_mark = !of_graph_.empty();
  for (auto& [_, of_node] : of_nodes_) of_graph_.merge(of_node);
  try {
    if (needs_mark) mark_every_launch(executable);
    retire(std::move(of_graph_));
  } catch (const Error& error) {
    report_failed_release(static_cast<CUresult>(error.code()), "releasing the operands of a Graph");
    // A launch may still be using them, so they stay for good.
    [[maybe_unused]] const auto* kept = new (std::nothrow) Owners(std::move(of_graph_));
  }
}

}  // namespace cuspid::detail
