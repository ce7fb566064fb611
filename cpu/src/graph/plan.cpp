#include "graph/plan.hpp"

#include <unordered_map>

#include "context/stream.hpp"
#include "driver/lock.hpp"

namespace cuspid::cpu::driver {
namespace {

constexpr std::size_t being_visited = SIZE_MAX;

using StepIndices = std::unordered_map<const Node*, std::size_t>;

/// Appends a node after everything that it depends on. It keeps its own stack, as chains can be long.
void append_steps(const Node& last, std::vector<Plan::Step>& steps, StepIndices& indices) {
  std::vector stack{std::pair(&last, last.incoming.begin())};
  while (!stack.empty()) {
    auto& [node, next] = stack.back();
    if (next != node->incoming.end()) {
      const Node* dependency = (next++)->second.from;
      const auto [entry, is_new] = indices.emplace(dependency, being_visited);
      require(is_new || entry->second != being_visited, "the graph has a cycle");
      if (is_new) stack.emplace_back(dependency, dependency->incoming.begin());
      continue;
    }
    indices[node] = steps.size();
    Plan::Step& step = steps.emplace_back(Plan::Step{node->handle(), node->action});
    for (const auto& [serial, edge] : node->incoming) step.dependencies.push_back(indices[edge.from]);
    for (const auto& body : node->bodies) step.bodies.emplace_back(*body);
    stack.pop_back();
  }
}

void run_step(const Plan::Step& step, Context& context);

void run_plan(const Plan& plan, Context& context) {
  for (const Plan::Step& step : plan.steps) run_step(step, context);
}

void run_step(const Plan::Step& step, Context& context) {
  context.check();
  if (!step.is_enabled) return;
  if (step.action.task) return step.action.task->run(context);
  const Condition* condition = step.action.condition.get();
  if (condition != nullptr && step.action.condition_type == CU_GRAPH_COND_TYPE_WHILE) {
    while (condition->value != 0) {
      run_plan(step.bodies.front(), context);
      const Unlocked let_others_in;  // The body may be empty.
    }
    return;
  }
  std::size_t branch = 0;
  if (condition != nullptr) {
    branch = step.action.condition_type == CU_GRAPH_COND_TYPE_IF ? condition->value == 0 : condition->value;
  }
  if (branch < step.bodies.size()) run_plan(step.bodies[branch], context);
}

}  // namespace

Plan::Plan(const Graph& graph) {
  StepIndices indices;
  for (const auto& [id, node] : graph.nodes) {
    if (node->outgoing.empty()) append_steps(*node, steps, indices);
  }
  require(steps.size() == graph.nodes.size(), "the graph has a cycle");
  Holdings held;
  for (const auto& [handle, references] : graph.user_objects) held.user_objects.push_back(references.object);
  for (const auto& [handle, condition] : graph.conditions) held.conditions.push_back(condition);
  holdings = std::make_shared<Holdings>(std::move(held));
}

void Plan::enqueue_on(Stream& stream) const {
  for (const Step& step : steps) {
    if (step.action.condition) {
      enqueue(stream, [step, &context = *stream.context] { run_step(step, context); });
    } else if (step.action.type == CU_GRAPH_NODE_TYPE_GRAPH) {
      step.bodies.front().enqueue_on(stream);
    } else if (step.action.task && step.is_enabled) {
      step.action.task->enqueue_on(stream);
    }
  }
  enqueue(stream, [held_until_here = holdings] {});
}

}  // namespace cuspid::cpu::driver
