#include "cuspid/native/graph_census.hpp"

#include <algorithm>

#include "graph/graph_state.hpp"
#include "graph/open_capture.hpp"

namespace cuspid::native {
namespace {

const HostFunction* function_in(const Owner& owner) { return static_cast<const HostFunction*>(owner.get()); }

void add_host_functions(const detail::GraphRecord& graph, std::vector<const Owner*>& functions) {
  graph.operands.for_each([&](const detail::Operand& operand) {
    if (operand.is_host_function) functions.push_back(operand.owner);
  });
  for (const auto& [_, node] : graph.nodes) {
    for (const auto& child : node->children) add_host_functions(*child, functions);
  }
}

}  // namespace

struct GraphCensus::State {
  struct Tree {
    std::unique_lock<std::recursive_mutex> lock;
    std::weak_ptr<const void> identity;
    std::vector<const Owner*> functions = {};
    std::size_t list = 0;
    long counted_shares = 0;
  };

  Tree& tree_of(const GraphDefinition& graph) {
    detail::GraphTree& whole = detail::GraphAccess::tree(graph);
    if (const auto known = trees.find(&whole); known != trees.end()) return known->second;
    Tree& tree = trees[&whole] = {{whole.mutex, std::try_to_lock}, detail::GraphAccess::identity(graph)};
    if (tree.lock) add_host_functions(*whole.root, tree.functions);
    tree.list = add_list(tree.functions);
    return tree;
  }

  std::size_t add_list(std::span<const Owner* const> functions) {
    if (functions.empty()) return 0;
    Functions& list = lists.emplace_back();
    for (const Owner* function : functions) list.push_back(function_in(*function));
    return lists.size() - 1;
  }

  std::unordered_map<const detail::GraphTree*, Tree> trees;
  std::unordered_map<const detail::Capture*, long> builders_of_capture;
  std::vector<std::unique_lock<std::mutex>> graph_locks;
  std::vector<const Owner*> of_idle_graphs;
  std::vector<Functions> lists{{}};
};

bool GraphCensus::is_needed() noexcept { return detail::any_graph_had_host_function; }

void GraphCensus::note_exposed(const GraphDefinition& graph) noexcept {
  detail::GraphAccess::tree(graph).is_exposed = true;
}

GraphCensus::GraphCensus() : state_(std::make_unique<State>()) {}
GraphCensus::~GraphCensus() = default;

std::size_t GraphCensus::add(const GraphDefinition& graph) {
  State::Tree& tree = state_->tree_of(graph);
  ++tree.counted_shares;
  return tree.list;
}

std::size_t GraphCensus::add(const GraphBuilder& builder) {
  if (builder.share().use_count() != 1) return 0;
  const detail::BuilderState& self = builder.state();
  const std::size_t of_body = self.body ? add(*self.body) : 0;
  if (!self.capture) return of_body;
  if (++state_->builders_of_capture[self.capture.get()] == self.capture.use_count())
    return add(self.capture->definition());
  return state_->tree_of(self.capture->definition()).list;
}

std::size_t GraphCensus::add(const Graph& graph) {
  if (graph.share().use_count() != 1) return 0;
  detail::GraphState& self = graph.state();
  if (!state_->graph_locks.emplace_back(self.mutex, std::try_to_lock)) return 0;
  if (self.launches.is_exposed || !self.launches.unfinished(nullptr).empty()) return 0;
  add(self.definition);
  std::vector<const Owner*> functions = state_->tree_of(self.definition).functions;
  self.operands.for_each([&](const detail::ExecutableOperands::Kept& kept) {
    if (!kept.use.is_host_function) return;
    functions.push_back(&kept.owner);
    state_->of_idle_graphs.push_back(&kept.owner);
  });
  return state_->add_list(functions);
}

const std::vector<GraphCensus::Functions>& GraphCensus::lists() const noexcept { return state_->lists; }

GraphCensus::Functions GraphCensus::unshared() const {
  std::vector<const Owner*> shares = state_->of_idle_graphs;
  for (const auto& [whole, tree] : state_->trees) {
    if (tree.lock && tree.counted_shares == tree.identity.use_count() && whole->open_captures == 0 &&
        !whole->is_exposed)
      shares.insert(shares.end(), tree.functions.begin(), tree.functions.end());
  }
  std::unordered_map<const void*, long> counted;
  Functions functions;
  for (const Owner* share : shares) {
    if (++counted[share->get()] == share->use_count()) functions.push_back(function_in(*share));
  }
  std::ranges::sort(functions);
  return functions;
}

}  // namespace cuspid::native
