// What each call gives while a stream is capturing, and what then becomes of the capture.

#include <functional>
#include <thread>

#include "cpu_driver/raw_driver.hpp"

namespace cuspid::test {
namespace {

class CaptureStatus : public RawDriverTest {
 protected:
  using Outcome = std::pair<CUresult, CUresult>;  // Of the call, and of ending the capture.

  static constexpr Outcome permitted{CUDA_SUCCESS, CUDA_SUCCESS};
  static constexpr Outcome refused(CUresult status) { return {status, CUDA_SUCCESS}; }
  static constexpr Outcome spoiled(CUresult status = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) {
    return {status, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED};
  }

  static Outcome during(CUstream on, CUstreamCaptureMode mode, const std::function<CUresult()>& call) {
    EXPECT_OK(RAW(cuStreamBeginCapture, 10010, on, mode));
    const CUresult status = call();
    Scoped<CUgraph> graph("cuGraphDestroy", 10000);
    return {status, RAW(cuStreamEndCapture, 10000, on, graph.out())};
  }

  /// Makes `waiter` follow what `source` has so far.
  static CUresult follow(CUstream waiter, CUstream source) {
    const RawEvent event;
    EXPECT_OK(RAW(cuEventRecord, 2000, event, source));
    return RAW(cuStreamWaitEvent, 3020, waiter, event, 0);
  }
};

#define DURING(mode, ...) during(first(), CU_STREAM_CAPTURE_MODE_##mode, [&] { return __VA_ARGS__; })

TEST_F(CaptureStatus, BeginningAndEnding) {
  CUgraph graph = nullptr;
  EXPECT_STATUS(STREAM_CAPTURE_UNSUPPORTED,
                RAW(cuStreamBeginCapture, 10010, nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_STATUS(ILLEGAL_STATE, RAW(cuStreamEndCapture, 10000, first(), &graph));
  EXPECT_STATUS(ILLEGAL_STATE,
                RAW(cuStreamUpdateCaptureDependencies, 12030, first(), nullptr, nullptr, 0, 0));
  EXPECT_EQ(DURING(RELAXED, RAW(cuStreamBeginCapture, 10010, first(), CU_STREAM_CAPTURE_MODE_RELAXED)),
            refused(CUDA_ERROR_ILLEGAL_STATE));
  EXPECT_EQ(DURING(RELAXED, follow(second(), first()), RAW(cuStreamEndCapture, 10000, second(), &graph)),
            spoiled(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED));
  EXPECT_EQ(DURING(RELAXED, follow(second(), first())), permitted);
  EXPECT_EQ(DURING(RELAXED, follow(second(), first()), fill(second())),
            Outcome(CUDA_SUCCESS, CUDA_ERROR_STREAM_CAPTURE_UNJOINED));
  EXPECT_EQ(DURING(RELAXED, follow(second(), first()), static_cast<void>(fill(second())),
                   follow(first(), second())),
            permitted);
  EXPECT_EQ(DURING(GLOBAL, std::async([&] { return RAW(cuStreamEndCapture, 10000, first(), &graph); }).get()),
            Outcome(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, CUDA_ERROR_ILLEGAL_STATE));
}

TEST_F(CaptureStatus, CallsOnTheCapturingStream) {
  const auto callback = [](CUstream, CUresult, void*) {};
  RawExecutable executable;
  EXPECT_OK(executable.instantiate(RawGraph()));
  EXPECT_EQ(DURING(RELAXED, RAW(cuStreamSynchronize, 2000, first())), spoiled());
  EXPECT_EQ(DURING(RELAXED, RAW(cuStreamQuery, 2000, first())), spoiled());
  EXPECT_EQ(DURING(RELAXED, RAW(cuCtxSynchronize, 2000)), spoiled());
  EXPECT_EQ(DURING(RELAXED, RAW(cuStreamAddCallback, 5000, first(), callback, nullptr, 0)), spoiled());
  EXPECT_EQ(DURING(RELAXED, RAW(cuGraphLaunch, 10000, executable, first())), spoiled());
  EXPECT_EQ(DURING(RELAXED, RAW(cuMemsetD32Async, 3020, memory() + 1, 0, 1, first())),
            refused(CUDA_ERROR_INVALID_VALUE));
  EXPECT_EQ(DURING(RELAXED, RAW(cuMemFreeAsync, 11020, memory(), first())),
            refused(CUDA_ERROR_INVALID_VALUE));
  EXPECT_EQ(DURING(RELAXED, RAW(cuStreamQuery, 2000, first()), fill(first())),
            spoiled(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED));
  int priority = 0;
  unsigned flags = 0;
  unsigned long long id = 0;
  CUcontext context = nullptr;
  EXPECT_EQ(DURING(GLOBAL, RAW(cuStreamGetPriority, 5050, first(), &priority)), permitted);
  EXPECT_EQ(DURING(RELAXED, RAW(cuStreamGetFlags, 5050, first(), &flags)), spoiled());
  EXPECT_EQ(DURING(RELAXED, RAW(cuStreamGetId, 12000, first(), &id)), spoiled());
  EXPECT_EQ(DURING(RELAXED, RAW(cuMemcpyAsync, 4000, 0, memory(), 8, first())),
            refused(CUDA_ERROR_INVALID_VALUE));
  EXPECT_EQ(DURING(RELAXED, RAW(cuLaunchHostFunc, 10000, first(), nullptr, nullptr)),
            refused(CUDA_ERROR_INVALID_VALUE));
  Scoped<CUdeviceptr> managed("cuMemFree", 3020);
  EXPECT_OK(RAW(cuMemAllocManaged, 6000, managed.out(), 8, CU_MEM_ATTACH_GLOBAL));
  const CUmemLocation here{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0};
  EXPECT_EQ(DURING(RELAXED, RAW(cuMemPrefetchAsync, 12020, managed, 8, here, 0, first())), spoiled());
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemPrefetchAsync, 12020, managed, 8, here, 0, second())), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemAdvise, 12020, managed, 8, CU_MEM_ADVISE_SET_READ_MOSTLY, here)),
            spoiled());
  EXPECT_EQ(DURING(GLOBAL, RAW(cuStreamGetCtx, 9020, first(), &context)), permitted);
}

TEST_F(CaptureStatus, Events) {
  const RawEvent event;
  const auto record = [&](CUstream on) { return RAW(cuEventRecord, 2000, event, on); };
  const auto wait = [&](CUstream on) { return RAW(cuStreamWaitEvent, 3020, on, event, 0); };
  EXPECT_EQ(DURING(RELAXED, wait(first())), permitted);
  EXPECT_EQ(DURING(RELAXED, record(second()), RAW(cuEventSynchronize, 2000, event), wait(first())),
            spoiled(CUDA_ERROR_STREAM_CAPTURE_ISOLATION));
  EXPECT_EQ(DURING(RELAXED, record(first()), RAW(cuEventQuery, 2000, event)),
            spoiled(CUDA_ERROR_CAPTURED_EVENT));
  EXPECT_EQ(DURING(RELAXED, record(first()), wait(nullptr)), spoiled(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
  EXPECT_EQ(DURING(RELAXED, record(first())), permitted);
  EXPECT_STATUS(INVALID_VALUE, RAW(cuEventQuery, 2000, event));
  EXPECT_STATUS(INVALID_VALUE, wait(second()));
  Outcome inner;
  EXPECT_EQ(
      DURING(
          RELAXED, record(first()),
          (inner = during(second(), CU_STREAM_CAPTURE_MODE_RELAXED, [&] { return wait(second()); })).first),
      spoiled(CUDA_ERROR_STREAM_CAPTURE_MERGE));
  EXPECT_EQ(inner, spoiled(CUDA_ERROR_STREAM_CAPTURE_MERGE));
}

TEST_F(CaptureStatus, TheLegacyStream) {
  const Stream blocking = device().create_stream({.nonblocking = false});
  CUstreamCaptureStatus status{};
  EXPECT_EQ(DURING(RELAXED, fill(nullptr)), permitted);
  EXPECT_EQ(during(blocking.native(), CU_STREAM_CAPTURE_MODE_RELAXED, [&] { return fill(nullptr); }),
            spoiled(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
  EXPECT_EQ(during(blocking.native(), CU_STREAM_CAPTURE_MODE_RELAXED,
                   [&] { return RAW(cuStreamIsCapturing, 10000, nullptr, &status); }),
            refused(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
  EXPECT_EQ(first_word(), 0);
}

TEST_F(CaptureStatus, Modes) {
  Scoped<CUdeviceptr> plain("cuMemFree", 3020);
  const auto allocate = [&] { return RAW(cuMemAlloc, 3020, plain.out(), 8); };
  const auto elsewhere = [&] { return std::async([&] { return device().set_current(), allocate(); }).get(); };
  EXPECT_EQ(DURING(GLOBAL, allocate()), spoiled());
  EXPECT_EQ(DURING(THREAD_LOCAL, allocate()), spoiled());
  EXPECT_EQ(DURING(GLOBAL, elsewhere()), spoiled());
  EXPECT_EQ(DURING(THREAD_LOCAL, elsewhere()), permitted);
  EXPECT_EQ(DURING(RELAXED, allocate()), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemFree, 3020, plain)), spoiled());
}

TEST_F(CaptureStatus, CallsThatTheGlobalModeForbids) {
  const RawEvent event;
  EXPECT_OK(RAW(cuEventRecord, 2000, event, second()));
  Scoped<void*> pinned("cuMemFreeHost", 2000);
  Scoped<CUdeviceptr> pooled("cuMemFree", 3020);
  Scoped<CUmemoryPool> pool("cuMemPoolDestroy", 11020);
  const CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0}};
  std::size_t size = 0;
  EXPECT_EQ(DURING(GLOBAL, RAW(cuStreamSynchronize, 2000, second())), spoiled());
  EXPECT_EQ(DURING(GLOBAL, RAW(cuStreamQuery, 2000, second())), spoiled());
  EXPECT_EQ(DURING(GLOBAL, RAW(cuEventQuery, 2000, event)), spoiled());
  EXPECT_EQ(DURING(GLOBAL, RAW(cuEventSynchronize, 2000, event)), spoiled());
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemHostAlloc, 2020, pinned.out(), 8, 0)), spoiled());
  EXPECT_EQ(DURING(GLOBAL, fill(second())), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemGetInfo, 3020, &size, &size)), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemPoolCreate, 11020, pool.out(), &properties)), spoiled());
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemAllocAsync, 11020, pooled.out(), 8, second())), spoiled());
  EXPECT_OK(RAW(cuMemAllocAsync, 11020, pooled.out(), 8, second()));
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemFreeAsync, 11020, pooled, second())), spoiled());
  EXPECT_EQ(first_word(), 0);
}

TEST_F(CaptureStatus, PoolCallsInTheGlobalMode) {
  CUmemoryPool pool = nullptr;
  CUmemoryPool current = nullptr;
  const CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0}};
  const CUmemAccessDesc grant{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  cuuint64_t size = 0;
  EXPECT_OK(RAW(cuMemPoolCreate, 11020, &pool, &properties));
  EXPECT_EQ(DURING(GLOBAL, RAW(cuDeviceGetMemPool, 11020, &current, 0)), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemPoolGetAttribute, 11020, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &size)),
            spoiled());
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemPoolSetAttribute, 11020, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &size)),
            spoiled());
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemPoolSetAccess, 11020, pool, &grant, 1)), spoiled());
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemPoolTrimTo, 11020, pool, 0)), spoiled());
  EXPECT_EQ(DURING(GLOBAL, RAW(cuDeviceGraphMemTrim, 11040, 0)), permitted);
  EXPECT_EQ(
      DURING(GLOBAL, RAW(cuDeviceGetGraphMemAttribute, 11040, 0, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &size)),
      permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemPoolDestroy, 11020, pool)), spoiled());
  EXPECT_OK(RAW(cuMemPoolDestroy, 11020, pool));
}

TEST_F(CaptureStatus, OtherCallsInTheGlobalMode) {
  const ObjectCode code = Program(R"(extern "C" __global__ void any() {})").compile();
  CUlibrary library = nullptr;
  Scoped<CUstream> made("cuStreamDestroy", 4000);
  RawExecutable executable;
  const RawGraph graph;
  const RawEvent event;
  unsigned word = 0;
  float time = 0;
  EXPECT_OK(RAW(cuEventRecord, 2000, event, second()));
  EXPECT_OK(RAW(cuEventSynchronize, 2000, event));
  EXPECT_EQ(DURING(GLOBAL, RAW(cuEventElapsedTime, 2000, &time, event, event)), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuStreamCreate, 2000, made.out(), 0)), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuStreamGetFlags, 5050, second(), &word)), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemcpyDtoH, 3020, &word, memory(), sizeof word)), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuMemcpyDtoHAsync, 3020, &word, memory(), sizeof word, second())), permitted);
  EXPECT_EQ(
      DURING(GLOBAL, RAW(cuPointerGetAttribute, 4000, &word, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory())),
      permitted);
  EXPECT_EQ(DURING(GLOBAL, executable.instantiate(graph)), spoiled());
  EXPECT_OK(executable.instantiate(graph));
  EXPECT_EQ(DURING(GLOBAL, RAW(cuGraphLaunch, 10000, executable, second())), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuGraphExecDestroy, 10000, executable)), spoiled());
  EXPECT_EQ(DURING(GLOBAL, RAW(cuLibraryLoadData, 12000, &library, code.image().data(), nullptr, nullptr, 0,
                               nullptr, nullptr, 0)),
            permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuLibraryUnload, 12000, library)), spoiled());
  EXPECT_OK(RAW(cuLibraryUnload, 12000, library));
}

TEST_F(CaptureStatus, GraphAndKernelCallsInTheGlobalMode) {
  const ObjectCode code = Program(R"(extern "C" __global__ void any() {})").compile();
  RawExecutable executable;
  RawGraph graph;
  Scoped<CUgraph> copy("cuGraphDestroy", 10000);
  CUgraphExecUpdateResultInfo info{};
  CUkernel kernel = nullptr;
  CUlibrary library = code.native();
  int value = 0;
  EXPECT_OK(executable.instantiate(graph));
  EXPECT_EQ(DURING(GLOBAL, RAW(cuGraphExecUpdate, 12000, executable, graph, &info)), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuGraphUpload, 11010, executable, second())), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuGraphClone, 10000, copy.out(), graph)), permitted);
  EXPECT_EQ(DURING(GLOBAL, graph.reset(), CUDA_SUCCESS), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuLibraryGetKernel, 12000, &kernel, library, "any")), permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuKernelGetAttribute, 12000, &value, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel, 0)),
            permitted);
  EXPECT_EQ(DURING(GLOBAL, RAW(cuKernelSetAttribute, 12000, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                               8, kernel, 0)),
            permitted);
  EXPECT_EQ(
      DURING(GLOBAL, RAW(
                         cuStreamAddCallback, 5000, second(), [](CUstream, CUresult, void*) {}, nullptr, 0)),
      permitted);
  device().sync();
}

#undef DURING

}  // namespace
}  // namespace cuspid::test
