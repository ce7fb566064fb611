#include "graph/executable_operands.hpp"

#include "base/per_device.hpp"
#include "cuspid/callback.hpp"
#include "cuspid/error.hpp"
#include "loader/release_queue.hpp"

namespace cuspid::detail {
namespace {

using Owners = ExecutableOperands::Owners;

/// For operands that a launch may still be using, when the driver will not say.
void keep_for_good(Owners& operands, const Error& cause) noexcept {
  report_failed_release(static_cast<CUresult>(cause.code()), "releasing the operands of a Graph");
  static_cast<void>(immortal(*new Owners(std::move(operands))));
}

/// Operands that go once `end` has happened. Destroy it through release_later(), which spares the caller the
/// cost of asking for a callback.
struct RetiredOperands {
  std::shared_ptr<Owners> operands;
  std::optional<Event> end;

  ~RetiredOperands() {
    if (!end || driver_is_gone()) return;
    try {
      if (CUSPID_CU_STATUS(cuEventQuery, end->native()) == CUDA_ERROR_NOT_READY)
        when_done(*end, [kept = operands](const std::exception_ptr&) {});
    } catch (const Error& error) {
      keep_for_good(*operands, error);
    }
  }
};

}  // namespace

// An upload is ordered behind all earlier launches, whoever made them and on whichever stream.
void ExecutableOperands::mark_every_launch(CUgraphExec executable) {
  if (!is_used_) return;
  const RelaxedCaptureScope relaxed;
  if (!upload_stream_) upload_stream_.emplace(context_);
  CUSPID_CU(cuGraphUpload, executable, upload_stream_->native());
  last_launch_ = upload_stream_->record();
}

void ExecutableOperands::retire(Owners operands) const {
  if (operands.empty()) return;
  release_later(
      std::make_shared<RetiredOperands>(std::make_shared<Owners>(std::move(operands)), last_launch_));
}

void ExecutableOperands::replace_all(CUgraphExec executable, Owners operands) {
  of_graph_.insert(operands.begin(), operands.end());
  if (of_graph_.size() != operands.size()) {
    mark_every_launch(executable);
    retire(std::exchange(of_graph_, std::move(operands)));
  }
  if (is_for_device_) return;
  Owners replaced;
  for (auto& [_, of_node] : std::exchange(of_nodes_, {})) replaced.merge(of_node);
  retire(std::move(replaced));
  marks_launches_ = false;
}

// An upload takes time for every node, so after the update of one node each launch is marked instead.
void ExecutableOperands::replace(CUgraphNode node, Owners operands) {
  Owners& kept = of_nodes_[node];
  if (kept == operands) return;
  marks_launches_ = true;
  if (is_for_device_) return kept.merge(operands);  // No event can follow a launch that a kernel makes.
  retire(std::exchange(kept, std::move(operands)));
}

void ExecutableOperands::release(CUgraphExec executable) noexcept {
  const bool needs_mark = !of_graph_.empty();
  for (auto& [_, of_node] : of_nodes_) of_graph_.merge(of_node);
  try {
    if (needs_mark) mark_every_launch(executable);
    retire(std::move(of_graph_));
  } catch (const Error& error) {
    keep_for_good(of_graph_, error);
  }
}

}  // namespace cuspid::detail
