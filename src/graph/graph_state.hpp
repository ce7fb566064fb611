#pragma once

#include "graph/executable_operands.hpp"
#include "graph/records.hpp"
#include "order/usage.hpp"

namespace cuspid::detail {

struct GraphState {
  GraphState(GraphDefinition source, bool is_for_device)
      : operands(context_of(source), is_for_device),
        original(GraphAccess::identity(source)),
        definition(std::move(source)) {}
  GraphState(const GraphState&) = delete;
  GraphState& operator=(const GraphState&) = delete;
  ~GraphState();

  /// Comes before the Graph lets go of its definition, whose user objects unseen launches may still have.
  void leave_definition() const noexcept {
    if (operands.has_user_objects && launches.is_exposed) GraphAccess::tree(definition).is_exposed = true;
  }

  CUgraphExec handle = nullptr;
  ExecutableOperands operands;
  const std::weak_ptr<const void> original;
  std::mutex mutex;
  GraphDefinition definition;
  Usage launches;  // Those made here; `is_exposed` says that there may be others.
};

}  // namespace cuspid::detail
