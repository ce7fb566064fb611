// When queued work runs, and what it sees.

#include <array>
#include <numeric>
#include <thread>

#include "cpu_driver/raw_driver.hpp"

namespace cuspid::test {
namespace {

using DriverOrdering = RawDriverTest;

TEST_F(DriverOrdering, TheLegacyStreamWaitsForBlockingStreamsOnly) {
  const Stream blocking = device().create_stream({.nonblocking = false});
  EXPECT_OK(fill(nullptr));  // The first fill may have to load code, which waits for the device.
  EXPECT_EQ(first_word(), 0);
  HostGate unrelated(first());
  EXPECT_OK(fill(nullptr, 1));
  EXPECT_OK(RAW(cuStreamSynchronize, 2000, nullptr));
  unrelated.open();

  HostGate gate(blocking.native());
  EXPECT_OK(fill(blocking.native(), 2));
  EXPECT_OK(fill(nullptr, 3));
  EXPECT_OK(fill(CU_STREAM_PER_THREAD, 4));
  EXPECT_STATUS(NOT_READY, RAW(cuStreamQuery, 2000, nullptr));
  EXPECT_STATUS(NOT_READY, RAW(cuStreamQuery, 2000, CU_STREAM_PER_THREAD));
  gate.open();
  EXPECT_EQ(first_word(), 4);
}

TEST_F(DriverOrdering, AWaitKeepsToTheRecordingItSaw) {
  const RawEvent event;
  const Stream idle = device().create_stream();
  EXPECT_OK(fill(first()));
  HostGate gate(first());
  EXPECT_OK(fill(first(), 1));
  EXPECT_OK(RAW(cuEventRecord, 2000, event, first()));
  EXPECT_OK(RAW(cuStreamWaitEvent, 3020, second(), event, 0));
  EXPECT_OK(fill(second(), 2));
  EXPECT_OK(RAW(cuEventRecord, 2000, event, idle.native()));
  EXPECT_STATUS(NOT_READY, RAW(cuStreamQuery, 2000, second()));
  gate.open();
  EXPECT_EQ(first_word(), 2);
}

TEST_F(DriverOrdering, EventsTimeTheWorkBetweenThem) {
  const RawEvent start;
  const RawEvent end;
  const auto pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); };
  EXPECT_OK(RAW(cuEventRecord, 2000, start, first()));
  EXPECT_OK(RAW(cuEventSynchronize, 2000, start));
  EXPECT_OK(RAW(cuLaunchHostFunc, 10000, first(), pause, nullptr));
  EXPECT_OK(RAW(cuEventRecord, 2000, end, first()));
  stream().sync();
  float milliseconds = 0;
  EXPECT_OK(RAW(cuEventElapsedTime, 2000, &milliseconds, start, end));
  EXPECT_GE(milliseconds, 19);
}

TEST_F(DriverOrdering, APageableSourceMayChangeOnceTheCallReturns) {
  unsigned word = 7;
  HostGate gate(first());
  EXPECT_OK(RAW(cuMemcpyHtoDAsync, 3020, memory(), &word, sizeof word, first()));
  word = 8;
  gate.open();
  EXPECT_EQ(first_word(), 7);
}

TEST_F(DriverOrdering, ADestroyedStreamFinishesItsWork) {
  Scoped<CUstream> doomed("cuStreamDestroy", 4000);
  EXPECT_OK(RAW(cuStreamCreate, 2000, doomed.out(), CU_STREAM_NON_BLOCKING));
  EXPECT_OK(fill(doomed));
  HostGate gate(doomed);
  EXPECT_OK(fill(doomed, 6));
  doomed.reset();
  gate.open();
  EXPECT_EQ(first_word(), 6);
}

TEST_F(DriverOrdering, ACopyOfABoxTakesItsRowsFromEachSlice) {
  std::array<unsigned char, 4 * 4 * 4> cube{};
  std::iota(cube.begin(), cube.end(), 0);
  const CUDA_MEMCPY3D copy{.srcXInBytes = 1,
                           .srcY = 2,
                           .srcZ = 1,
                           .srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = cube.data(),
                           .srcPitch = 4,
                           .srcHeight = 4,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = memory(),
                           .dstPitch = 1,
                           .dstHeight = 2,
                           .WidthInBytes = 1,
                           .Height = 2,
                           .Depth = 2};
  EXPECT_OK(RAW(cuMemcpy3DAsync, 3020, &copy, first()));
  EXPECT_EQ(first_word(), std::bit_cast<unsigned>(std::array{cube[25], cube[29], cube[41], cube[45]}));
}

}  // namespace
}  // namespace cuspid::test
