#include "graph/graph_test_support.hpp"

namespace cuspid::test {
namespace {

TEST_F(GraphTest, CaptureTurnsLaunchesAndCopiesIntoAGraph) {
  const Kernel add = kernel("add");
  const auto x = cell();
  const auto y = cell();
  const Graph graph = capture(stream(), [&] {
    launch(stream(), {.grid = 1, .block = 1}, add, x, 2);
    y.copy_from(x, stream());
  });
  graph.launch(stream());
  graph.launch(stream());
  EXPECT_EQ(read(y), 4);
}

TEST_F(GraphTest, AnExceptionInACaptureLeavesTheStreamUsable) {
  const auto x = cell(3);
  const auto fail_with_a_fork = [&](const GraphBuilder& builder) {
    x.fill(0, builder.fork().stream());
    throw std::logic_error("stop");
  };
  EXPECT_THROWS(capture(stream(), fail_with_a_fork), std::logic_error, "stop");
  EXPECT_THROWS(capture(stream(), [&] { stream().sync(); }), Error, "CAPTURE");
  EXPECT_EQ(read(x), 3);
}

TEST_F(GraphTest, ACapturedGraphKeepsATemporaryUntilItGoes) {
  std::optional temporary = cell();
  const std::weak_ptr<const void> memory = temporary->share();
  Graph graph = capture(stream(), [&] { launch(stream(), {}, kernel("add"), *temporary, 1); });
  temporary.reset();
  graph.launch(stream());
  stream().sync();
  EXPECT_FALSE(memory.expired());
  graph.close();
  EXPECT_TRUE(goes(memory));
}

TEST_F(GraphTest, AGraphThatWasLaunchedOftenLetsGoOfWhatAnUpdateReplaces) {
  std::optional old = cell();
  const std::weak_ptr<const void> memory = old->share();
  const auto adding_to = [&](const Buffer& x) {
    return GraphDefinition().add(work::launch({}, kernel("add"), x, 1)).graph();
  };
  const Graph graph(adding_to(*old));
  old.reset();
  for (int i = 0; i < 3; ++i) graph.launch(stream());
  const auto x = cell();
  graph.update(adding_to(x));
  graph.launch(stream());
  EXPECT_TRUE(goes(memory));
  EXPECT_EQ(to_host(stream(), x), std::vector{1});
}

TEST_F(GraphTest, ABufferDroppedOnACapturingStreamIsFreedAfterTheCapture) {
  auto resource = std::make_shared<LegacyPinnedMemoryResource>();
  const std::weak_ptr<const void> held_until_the_free = resource;
  Buffer buffer = std::exchange(resource, nullptr)->allocate(4, stream());
  const Graph graph = capture(stream(), [&] {
    buffer.close();
    EXPECT_FALSE(held_until_the_free.expired());
  });
  EXPECT_TRUE(goes(held_until_the_free));
}

TEST_F(GraphTest, BuildersForkJoinAndLoop) {
  const auto x = cell();
  const auto remaining = cell(3);
  const Graph graph = capture(stream(), [&](const GraphBuilder& builder) {
    GraphBuilder side = builder.fork();
    launch(side.stream(), {}, kernel("add"), x, 4);
    builder.join(side);
    EXPECT_TRUE(side.is_closed());
    const GraphCondition again = builder.create_condition(1);
    const GraphBuilder body = builder.branch({work::ConditionalKind::while_loop, again}).front();
    body.begin_building();
    launch(body.stream(), {}, kernel("append_digit"), x, 1);
    launch(body.stream(), {}, kernel("count_down"), again, remaining);
    body.end_building();
  });
  graph.launch(stream());
  EXPECT_EQ(read(x), 4111);
  EXPECT_NE(graph.definition().to_svg().find(">count_down<"), std::string::npos);
}

TEST_F(GraphTest, NodesAreAddedAndUpdatedWithTheSameWork) {
  const Kernel append = kernel("append_digit");
  const auto x = cell();
  const GraphDefinition definition;
  const GraphNode fill = definition.add(work::Fill{x, 1, sizeof(int), 1});
  const GraphNode step = fill.then(work::launch({}, append, x, 2));
  const Graph graph(definition);
  graph.update(step, work::launch({}, append, x, 3));
  graph.launch(stream());
  EXPECT_EQ(read(x), 13);
  EXPECT_THROWS(step.update(fill.work()), TypeMismatch, "cannot change its type");
}

TEST_F(GraphTest, WorkOwnsItsArgumentsAndReadsBack) {
  struct Pair {
    int a, b;
  };
  const auto x = cell();
  const Work made = work::launch({}, kernel("add_pair"), TypedBuffer<int>(x), Pair{20, 1});
  const GraphNode node = GraphDefinition().add(made);
  node.then(node.work());
  Graph(node.graph()).launch(stream());
  EXPECT_EQ(read(x), 42);
}

TEST_F(GraphTest, GraphMemoryIsFreedWhereItsBufferGoes) {
  const auto memory = std::make_shared<GraphMemoryResource>(device());
  const auto x = cell(1);
  const Graph graph = capture(stream(), [&] {
    const Buffer scratch = memory->allocate(sizeof(int), stream());
    scratch.copy_from(x, stream());
    launch(stream(), {}, kernel("append_digit"), scratch, 5);
    x.copy_from(scratch, stream());
  });
  graph.launch(stream());
  graph.launch(stream());
  EXPECT_EQ(read(x), 155);
  EXPECT_GE(memory->usage(GraphMemoryUsage::used_peak), sizeof(int));
}

}  // namespace
}  // namespace cuspid::test
