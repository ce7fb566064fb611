// Edits, clones, embeds, instantiates and drops graphs at random, beside a model of what each one adds to
// which operand. An operand must live while the model uses it, and go once everything is dropped.

#include <map>
#include <random>
#include <set>

#include "graph/graph_test_support.hpp"

namespace cuspid::test {
namespace {

/// The operands that something adds 1 to, as often as it does.
using Effect = std::multiset<int>;

class GraphModel {
 public:
  GraphModel(unsigned seed, Stream stream, Kernel add, TypedBuffer<int> cells)
      : random_(seed), stream_(std::move(stream)), add_(std::move(add)), cells_(std::move(cells)) {}

  void step() {
    using Step = void (GraphModel::*)();
    static constexpr std::array<Step, 14> steps{
        &GraphModel::add_kernel,   &GraphModel::add_kernel,  &GraphModel::add_kernel, &GraphModel::embed,
        &GraphModel::update_node,  &GraphModel::remove_node, &GraphModel::clone,      &GraphModel::record,
        &GraphModel::instantiate,  &GraphModel::launch_one,  &GraphModel::launch_one, &GraphModel::drop,
        &GraphModel::update_graph, &GraphModel::rewire};
    if (definitions_.empty()) definitions_.emplace_back();
    (this->*steps[pick(steps.size())])();
    for (const Definition& definition : definitions_) expect_alive(definition.effect());
    for (const Executable& executable : executables_) expect_alive(executable.effect);
  }

  void drop_everything() {
    definitions_.clear();
    executables_.clear();
  }

  std::vector<std::weak_ptr<const void>> operands;
  std::map<int, int> launched;

 private:
  struct Node {
    GraphNode node;
    Effect effect;
  };

  struct Definition {
    GraphDefinition graph = {};
    std::vector<Node> nodes = {};  // Edges lead only to later ones.
    Effect fixed = {};             // Of the nodes that were copied or captured.

    [[nodiscard]] Effect effect() const {
      Effect all = fixed;
      for (const Node& node : nodes) all.insert(node.effect.begin(), node.effect.end());
      return all;
    }
  };

  struct Executable {
    Graph graph;
    Effect effect;
    std::optional<GraphNode> only_node = {};
  };

  std::size_t pick(std::size_t count) { return random_() % count; }
  template <class T>
  T& pick(std::vector<T>& items) {
    return items[pick(items.size())];
  }

  /// A cell behind a new Buffer, which only graphs will keep.
  std::pair<Buffer, Effect> operand() {
    const int index = static_cast<int>(operands.size());
    const Buffer buffer = Buffer::borrow(cells_.data() + index, sizeof(int));
    operands.emplace_back(buffer.share());
    return {buffer, {index}};
  }

  std::pair<Work, Effect> increment() {
    const auto [buffer, effect] = operand();
    return {work::launch({}, add_, buffer, 1), effect};
  }

  void expect_alive(const Effect& effect) const {
    for (const int index : effect) EXPECT_FALSE(operands[index].expired()) << "operand " << index;
  }

  void append(Definition& definition, const Work& work, const Effect& effect) {
    const bool is_root = definition.nodes.empty() || pick(3) == 0;
    definition.nodes.push_back(
        {is_root ? definition.graph.add(work) : pick(definition.nodes).node.then(work), effect});
  }

  void add_kernel() {
    const auto [work, effect] = increment();
    append(pick(definitions_), work, effect);
  }

  void embed() {
    const Definition& child = pick(definitions_);
    Definition& parent = pick(definitions_);
    if (&child != &parent && child.effect().size() < 20)
      append(parent, work::Embed{child.graph}, child.effect());
  }

  void update_node() {
    Definition& definition = pick(definitions_);
    if (definition.nodes.empty()) return;
    Node& edited = pick(definition.nodes);
    const auto [work, effect] = increment();
    const bool is_kernel = edited.node.type() == NodeType::kernel;
    edited.node.update(is_kernel ? work : work::Embed{GraphDefinition().add(work).graph()});
    edited.effect = effect;
  }

  void remove_node() {
    std::vector<Node>& nodes = pick(definitions_).nodes;
    if (nodes.empty()) return;
    const auto removed = nodes.begin() + static_cast<std::ptrdiff_t>(pick(nodes.size()));
    const std::vector<GraphDefinition> children = removed->node.children();
    removed->node.destroy();
    for (const GraphDefinition& child : children) EXPECT_FALSE(child.is_valid());
    nodes.erase(removed);
  }

  void rewire() {
    const std::vector<Node>& nodes = pick(definitions_).nodes;
    if (nodes.size() < 2) return;
    const std::size_t later = 1 + pick(nodes.size() - 1);
    const GraphNode& from = nodes[pick(later)].node;
    const GraphNode& to = nodes[later].node;
    const bool had_edge = to.depends_on(from);
    had_edge ? to.remove_dependency(from) : to.add_dependency(from);
    EXPECT_NE(to.depends_on(from), had_edge);
  }

  void clone() {
    const Definition& original = pick(definitions_);
    definitions_.push_back({.graph = original.graph.clone(), .fixed = original.effect()});
  }

  void record() {
    const auto [buffer, effect] = operand();
    const Graph graph = capture(stream_, [&, &cell = buffer] { launch(stream_, {}, add_, cell, 1); });
    definitions_.push_back({.graph = graph.definition(), .fixed = effect});
  }

  void instantiate() {
    const Definition& definition = pick(definitions_);
    executables_.push_back({Graph(definition.graph), definition.effect()});
    const auto [work, effect] = increment();
    const GraphNode node = GraphDefinition().add(work);
    executables_.push_back({Graph(node.graph()), effect, node});
  }

  void update_graph() {
    if (executables_.empty()) return;
    Executable& executable = pick(executables_);
    if (!executable.only_node) return;
    const auto [work, effect] = increment();
    pick(2) == 0 ? executable.graph.update(*executable.only_node, work)
                 : executable.graph.update(GraphDefinition().add(work).graph());
    executable.effect = effect;
  }

  void launch_one() {
    if (executables_.empty()) return;
    const Executable& executable = pick(executables_);
    executable.graph.launch(stream_);
    for (const int index : executable.effect) ++launched[index];
  }

  void drop() {
    const auto drop_one = [this](auto& items) {
      if (!items.empty()) items.erase(items.begin() + static_cast<std::ptrdiff_t>(pick(items.size())));
    };
    drop_one(definitions_);
    drop_one(executables_);
  }

  std::mt19937 random_;
  Stream stream_;
  Kernel add_;
  TypedBuffer<int> cells_;
  std::vector<Definition> definitions_;
  std::vector<Executable> executables_;
};

TEST_F(GraphTest, RandomEditsKeepEveryOperandJustLongEnough) {
  constexpr int steps = 300;
  for (unsigned seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    const auto cells = to_device(stream(), std::vector<int>(steps));
    GraphModel model(seed, stream(), kernel("add"), cells);
    for (int step = 0; step < steps; ++step) model.step();
    model.drop_everything();
    const std::vector<int> counts = to_host(stream(), cells);
    for (int index = 0; index < steps; ++index)
      ASSERT_EQ(counts[index], model.launched[index]) << "operand " << index;
    for (const auto& operand : model.operands) ASSERT_TRUE(goes(operand));
  }
}

}  // namespace
}  // namespace cuspid::test
