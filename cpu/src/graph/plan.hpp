#pragma once

#include "graph/graph.hpp"

namespace cuspid::cpu::driver {

/// A graph as it was at one moment, with its nodes in the order in which they run: one after another. The
/// order follows from the edges alone, so graphs of one shape have matching steps.
struct Plan {
  struct Step {
    CUgraphNode source;
    Action action;
    std::vector<std::size_t> dependencies;
    std::vector<Plan> bodies;
    bool is_enabled = true;
  };

  /// What the plan and its launches keep alive.
  struct Holdings {
    std::vector<std::shared_ptr<UserObject>> user_objects;
    std::vector<std::shared_ptr<Condition>> conditions;
  };

  /// Fails if the graph has a cycle.
  explicit Plan(const Graph& graph);

  /// Queues the steps as they are now.
  void enqueue_on(Stream& stream) const;

  std::vector<Step> steps;
  std::shared_ptr<const Holdings> holdings;
};

/// Calls `visit` for a plan and for every plan within it.
template <class AnyPlan, class Visit>
void for_each_plan(AnyPlan& plan, const Visit& visit) {
  visit(plan);
  for (auto& step : plan.steps) {
    for (auto& body : step.bodies) for_each_plan(body, visit);
  }
}

/// Visits the steps at every depth in the order in which they would run.
template <class AnyPlan, class Visit>
void for_each_step(AnyPlan& plan, const Visit& visit) {
  for (auto& step : plan.steps) {
    visit(step);
    for (auto& body : step.bodies) for_each_step(body, visit);
  }
}

}  // namespace cuspid::cpu::driver
