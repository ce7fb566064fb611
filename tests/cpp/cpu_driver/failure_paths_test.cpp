#include "cpu_driver/failure_injection.hpp"

namespace cuspid::test {
namespace {

using FailurePaths = FailurePathTest;

const ObjectCode& increment_code() {
  static const ObjectCode code =
      Program(R"(extern "C" __global__ void increment(int* x) { ++x[threadIdx.x]; })").compile();
  return code;
}

TEST_F(FailurePaths, StreamsAndEvents) {
  expect_nothing_is_lost([&] {
    const Stream other = device().create_stream({.priority = -1});
    const Event event = stream().record({.timing_enabled = true});
    other.wait(event);
    other.wait(Stream::legacy_default());
    other.sync();
    event.sync();
    device().sync();
    return std::tuple(other, event, Stream::from_native(other.native()).context());
  });
}

TEST_F(FailurePaths, LoadingAndLaunching) {
  const ObjectCode& compiled = increment_code();
  expect_nothing_is_lost([&] {
    const Kernel kernel = ObjectCode::from_image(CodeType::cubin, compiled.image()).get_kernel("increment");
    const auto values = to_device(stream(), std::vector{1, 2});
    launch(stream(), {.grid = 1, .block = 2, .shmem_size = 64 << 10}, kernel, values);
    EXPECT_EQ(to_host(stream(), values), (std::vector{2, 3}));
    return std::tuple(kernel, values);
  });
}

TEST_F(FailurePaths, DefiningAndUpdatingAGraph) {
  const Kernel kernel = increment_code().get_kernel("increment");
  expect_nothing_is_lost([&] {
    const auto values = to_device(stream(), std::vector{1, 2});
    const Event event = device().create_event();
    const GraphDefinition inner;
    inner.add(work::Fill{values, 0, 4, 2}).then(work::Record{event}).then(work::Call{[values] {}});
    const GraphDefinition outer;
    const Work increment = work::launch({.grid = 1, .block = 2}, kernel, values);
    const GraphNode node = outer.add(work::Embed{inner}).then(increment);
    const GraphDefinition copy = outer.clone();
    const Graph graph(outer);
    node.update(increment);
    graph.update(node, increment);
    graph.update(copy);
    graph.launch(stream());
    EXPECT_EQ(to_host(stream(), values), (std::vector{1, 1}));
    return std::tuple(values, event, inner, outer, copy, graph);
  });
}

TEST_F(FailurePaths, CapturingWithForksAndConditions) {
  const Kernel kernel = increment_code().get_kernel("increment");
  expect_nothing_is_lost([&] {
    const auto values = to_device(stream(), std::vector{1});
    const GraphBuilder builder(stream());
    builder.begin_building();
    GraphBuilder fork = builder.fork();
    launch(fork.stream(), {.grid = 1, .block = 1}, kernel, values);
    builder.join(fork);
    const auto bodies = builder.branch({work::ConditionalKind::if_then, builder.create_condition(1)});
    bodies[0].begin_building();
    launch(bodies[0].stream(), {.grid = 1, .block = 1}, kernel, values);
    bodies[0].end_building();
    builder.end_building();
    const Graph graph = builder.complete();
    graph.launch(stream());
    EXPECT_EQ(to_host(stream(), values), std::vector{3});
    return std::tuple(values, builder, bodies, graph);
  });
}

TEST_F(FailurePaths, HostWork) {
  expect_nothing_is_lost([&] {
    const Buffer buffer = device().allocate(8, stream());
    const Event event = stream().record();
    enqueue_callback(stream(), [buffer] {});
    completion(stream()).get();
    completion(event).get();
    return std::tuple(buffer, event);
  });
}

}  // namespace
}  // namespace cuspid::test
