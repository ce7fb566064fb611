#include <gmock/gmock.h>

#include <set>
#include <thread>

#include "cuspid/nvtx.hpp"
#include "cuspid/partition.hpp"
#include "support.hpp"

namespace cuspid::test {
namespace {

using HardwareContext = DeviceTest;
using HardwareGreenContext = GpuTest;

TEST_F(HardwareContext, AScopeRestoresTheLackOfAContext) {
  std::thread([] {
    {
      const CurrentContext outer(device());
      {
        const CurrentContext inner(device().primary_context());
      }
      EXPECT_EQ(Context::current(), device().primary_context());
    }
    EXPECT_EQ(Context::current(), std::nullopt);
  }).join();
}

TEST_F(HardwareContext, MemoryInfoCountsALiveAllocation) {
  const Buffer buffer = device().allocate(1 << 26, stream());
  stream().sync();
  const auto [free, total] = device().memory_info();
  EXPECT_LE(free, total - buffer.size());
}

TEST_F(HardwareContext, ThePrimaryOneIsNotGreen) {
  EXPECT_FALSE(device().primary_context().is_green());
  EXPECT_THROWS(device().primary_context().create_stream(), std::runtime_error, "only supported on green");
  EXPECT_THROWS(device().create_context({}), std::invalid_argument, "resources must be provided");
}

TEST_F(HardwareContext, LaunchAttributesAreCheckedBeforeTheLaunch) {
  const Kernel kernel = Program("__global__ void set(int* x) { *x = 7; }").compile().get_kernel("set");
  const auto x = to_device(stream(), std::vector{0});
  const auto launch_at = [&](int priority) {
    launch(stream(), {.grid = 1, .block = 1, .attributes = {{.priority = priority}}}, kernel, x);
  };
  EXPECT_THROWS(launch_at(-1000), std::invalid_argument, "priority -1000 is out of range");
  EXPECT_EQ(to_host(stream(), x)[0], 0);
  launch_at(-1);
  EXPECT_EQ(to_host(stream(), x)[0], 7);
}

TEST_F(HardwareGreenContext, TwoOfThemUseDisjointMultiprocessors) {
  const Kernel kernel = Program(R"(__global__ void where(int* ids) {
    asm volatile("mov.u32 %0, %%smid;" : "=r"(ids[blockIdx.x]));
    __nanosleep(20000);
  })")
                            .compile()
                            .get_kernel("where");
  std::multiset<int> used;

  const auto [groups, rest] = device().resources().sm().split({{.count = 16}, {.count = 16}});
  for (const SMResource& group : groups) {
    const Stream stream = device().create_context({.resources = {group}}).create_stream();
    const auto ids = empty<int>(stream, 512);
    launch(stream, {.grid = 512, .block = 1024}, kernel, ids);
    const std::vector<int> seen = to_host(stream, ids);
    used.merge(std::set(seen.begin(), seen.end()));
  }
  EXPECT_EQ(used.size(), 32);
  EXPECT_EQ(std::set(used.begin(), used.end()).size(), 32);
}

TEST(HardwareNvtx, ABadLabelIsRefused) {
  const nvtx::Range whole("test", 0x76b900);
  EXPECT_THROWS(nvtx::Range(std::string("a\0b", 3)), std::invalid_argument, "NUL, but has one at byte 1");
  EXPECT_THROWS(nvtx::mark("a", -2), std::invalid_argument, "got -2");
}

}  // namespace
}  // namespace cuspid::test
