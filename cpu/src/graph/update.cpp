#include "graph/update.hpp"

#include "launch/kernel_task.hpp"

namespace cuspid::cpu::driver {
namespace {

CUgraphExecUpdateResult compare_steps(const Plan::Step& present, const Plan::Step& wanted) {
  if (present.dependencies != wanted.dependencies) return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  if (present.action.type != wanted.action.type) return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
  if (is_cooperative(present.action.task) != is_cooperative(wanted.action.task)) {
    return CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED;
  }
  const bool fits =
      present.bodies.size() == wanted.bodies.size() && can_replace(present.action, wanted.action);
  return fits ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED;
}

}  // namespace

bool can_replace(const Action& present, const Action& wanted) {
  return present.task ? present.task->can_become(*wanted.task)
                      : present.condition_type == wanted.condition_type;
}

std::optional<CUgraphExecUpdateResultInfo> find_mismatch(const Plan& present, const Plan& wanted) {
  if (present.steps.size() != wanted.steps.size()) {
    return CUgraphExecUpdateResultInfo{CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
  }
  for (std::size_t i = 0; i < present.steps.size(); ++i) {
    const Plan::Step& step = wanted.steps[i];
    if (const auto result = compare_steps(present.steps[i], step))
      return CUgraphExecUpdateResultInfo{result, step.source};
    for (std::size_t body = 0; body < step.bodies.size(); ++body) {
      if (const auto mismatch = find_mismatch(present.steps[i].bodies[body], step.bodies[body]))
        return mismatch;
    }
  }
  return std::nullopt;
}

void take_parameters(Plan& present, const Plan& wanted) {
  present.holdings = wanted.holdings;
  for (std::size_t i = 0; i < present.steps.size(); ++i) {
    Plan::Step& step = present.steps[i];
    step.action = wanted.steps[i].action;
    for (std::size_t body = 0; body < step.bodies.size(); ++body)
      take_parameters(step.bodies[body], wanted.steps[i].bodies[body]);
  }
}

}  // namespace cuspid::cpu::driver
