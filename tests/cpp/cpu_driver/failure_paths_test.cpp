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

}  // namespace
}  // namespace cuspid::test
