#include "cpu_driver/failure_injection.hpp"
#include "cuspid/copy.hpp"
#include "cuspid/managed_memory.hpp"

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

TEST_F(FailurePaths, EachKindOfResource) {
  const std::vector<std::function<std::shared_ptr<MemoryResource>()>> makers{
      [] { return std::make_shared<DeviceMemoryResource>(device(), DeviceMemoryResourceOptions{}); },
      [] { return std::make_shared<PinnedMemoryResource>(PinnedMemoryResourceOptions{}); },
      [] { return std::make_shared<ManagedMemoryResource>(ManagedMemoryResourceOptions{}); },
      [] { return std::make_shared<LegacyPinnedMemoryResource>(); },
      [] { return std::make_shared<CachingMemoryResource>(device().memory_resource()); }};
  for (const auto& make : makers) {
    SCOPED_TRACE(&make - makers.data());
    expect_nothing_is_lost([&] {
      const Buffer buffer = make()->allocate(64, stream());
      buffer.fill(1, stream());
      return buffer;
    });
  }
}

TEST_F(FailurePaths, ACacheThatServesTwoStreams) {
  const Stream other = device().create_stream();
  expect_nothing_is_lost([&] {
    const auto cache = std::make_shared<CachingMemoryResource>(device().memory_resource());
    cache->allocate(64, stream()).close();
    return std::tuple(cache->allocate(64, other), cache->allocate(4096, other));
  });
}

TEST_F(FailurePaths, PinningAndBatches) {
  std::vector<std::byte> host(64);
  expect_nothing_is_lost([&] {
    const std::vector sources{Buffer::pin(host, stream()), device().allocate(64, stream())};
    const auto managed = std::make_shared<ManagedMemoryResource>();
    const std::vector targets{managed->allocate(64, stream()), managed->allocate(64, stream())};
    copy_batch(stream(), sources, targets);
    ManagedBuffer(targets[0]).prefetch(Location::host(), stream());
    return std::tuple(sources, targets);
  });
}

TEST_F(FailurePaths, AStridedCopy) {
  std::vector<int> host(6);
  expect_nothing_is_lost([&] {
    const Array array = Array::empty(stream(), {3, 2}, DataType::of<int>());
    const StridedMemoryView rows = StridedMemoryView::of_host(std::span(host), Extents{2, 3});
    array.view().copy_from(rows.view(rows.layout().permuted({1, 0})), stream());
    stream().sync();
    return array;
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

TEST_F(FailurePaths, UpdatingAGraphThatWasLaunchedOften) {
  const Kernel kernel = increment_code().get_kernel("increment");
  expect_nothing_is_lost([&] {
    const auto define = [&] {
      return GraphDefinition().add(work::launch({}, kernel, to_device(stream(), std::vector{1}))).graph();
    };
    const auto [first, second] = std::pair(define(), define());
    const Graph graph(first);
    for (int i = 0; i < 2; ++i) graph.launch(stream());
    graph.update(second);
    return std::tuple(first, second, graph);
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
