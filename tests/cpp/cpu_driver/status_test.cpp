// The status that each kind of misuse gives.

#include <thread>

#include "cpu_driver/raw_driver.hpp"

namespace cuspid::test {
namespace {

using DriverStatus = RawDriverTest;

TEST_F(DriverStatus, DevicesAndContexts) {
  int value = 0;
  CUcontext context = nullptr;
  const char* text = nullptr;
  EXPECT_STATUS(INVALID_VALUE, RAW(cuInit, 2000, 1));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuDeviceGetCount, 2000, nullptr));
  EXPECT_STATUS(INVALID_DEVICE, RAW(cuDeviceGet, 2000, &value, 99));
  EXPECT_STATUS(INVALID_DEVICE, RAW(cuDeviceGetAttribute, 2000, &value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 99));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuDeviceGetAttribute, 2000, &value, CU_DEVICE_ATTRIBUTE_MAX, 0));
  EXPECT_STATUS(INVALID_DEVICE, RAW(cuDevicePrimaryCtxRetain, 7000, &context, -1));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuCtxPushCurrent, 4000, nullptr));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuGetErrorName, 6000, static_cast<CUresult>(1000), &text));
  EXPECT_STATUS(INVALID_CONTEXT, RAW(cuCtxDestroy, 4000, device().context().native()));
  EXPECT_STATUS(PEER_ACCESS_UNSUPPORTED, RAW(cuCtxEnablePeerAccess, 4000, device().context().native(), 0));
}

TEST_F(DriverStatus, WithoutACurrentContext) {
  std::thread([&] {
    CUdevice ordinal = 0;
    CUdeviceptr address = 0;
    CUstream made = nullptr;
    CUevent event = nullptr;
    EXPECT_STATUS(INVALID_CONTEXT, RAW(cuCtxGetDevice, 2000, &ordinal));
    EXPECT_STATUS(INVALID_CONTEXT, RAW(cuCtxPopCurrent, 4000, nullptr));
    EXPECT_STATUS(INVALID_CONTEXT, RAW(cuCtxSynchronize, 2000));
    EXPECT_STATUS(INVALID_CONTEXT, RAW(cuMemAlloc, 3020, &address, 8));
    EXPECT_STATUS(INVALID_CONTEXT, RAW(cuStreamCreate, 2000, &made, 0));
    EXPECT_STATUS(INVALID_CONTEXT, RAW(cuEventCreate, 2000, &event, 0));
    EXPECT_STATUS(INVALID_CONTEXT, RAW(cuStreamQuery, 2000, nullptr));
    EXPECT_OK(fill(first()));
    EXPECT_OK(RAW(cuStreamSynchronize, 2000, first()));
  }).join();
}

TEST_F(DriverStatus, StreamsAndEvents) {
  CUstream made = nullptr;
  CUevent event = nullptr;
  float time = 0;
  const RawEvent start;
  const RawEvent end;
  const RawEvent untimed(CU_EVENT_DISABLE_TIMING);
  EXPECT_STATUS(INVALID_VALUE, RAW(cuStreamCreate, 2000, &made, 8));
  EXPECT_STATUS(INVALID_HANDLE, RAW(cuStreamDestroy, 4000, nullptr));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuEventCreate, 2000, &event, 1024));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuEventCreate, 2000, &event, CU_EVENT_INTERPROCESS));
  EXPECT_STATUS(INVALID_HANDLE, RAW(cuEventRecord, 2000, nullptr, first()));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuLaunchHostFunc, 10000, first(), nullptr, nullptr));
  EXPECT_STATUS(ILLEGAL_STATE, RAW(cuEventRecordWithFlags, 11010, start, first(), CU_EVENT_RECORD_EXTERNAL));
  EXPECT_STATUS(ILLEGAL_STATE, RAW(cuStreamWaitEvent, 3020, first(), start, CU_EVENT_WAIT_EXTERNAL));
  EXPECT_OK(RAW(cuEventQuery, 2000, start));
  EXPECT_STATUS(INVALID_HANDLE, RAW(cuEventElapsedTime, 2000, &time, start, end));
  EXPECT_OK(RAW(cuEventRecord, 2000, start, first()));
  EXPECT_OK(RAW(cuEventRecord, 2000, untimed, first()));
  EXPECT_STATUS(INVALID_HANDLE, RAW(cuEventElapsedTime, 2000, &time, start, untimed));
  HostGate gate(first());
  EXPECT_OK(RAW(cuEventRecord, 2000, end, first()));
  EXPECT_STATUS(NOT_READY, RAW(cuStreamQuery, 2000, first()));
  EXPECT_STATUS(NOT_READY, RAW(cuEventQuery, 2000, end));
  EXPECT_STATUS(NOT_READY, RAW(cuEventElapsedTime, 2000, &time, start, end));
  gate.open();
  EXPECT_OK(RAW(cuEventSynchronize, 2000, end));
}

TEST_F(DriverStatus, ACallFromAHostCallback) {
  CUresult status = CUDA_SUCCESS;
  const auto call = [](void* out) { *static_cast<CUresult*>(out) = RAW(cuStreamQuery, 2000, nullptr); };
  EXPECT_OK(RAW(cuLaunchHostFunc, 10000, first(), call, &status));
  stream().sync();
  EXPECT_STATUS(NOT_PERMITTED, status);
}

TEST_F(DriverStatus, AllocationAndRelease) {
  CUdeviceptr address = 0;
  void* pinned = nullptr;
  std::vector<char> pageable(1 << 16);
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemAlloc, 3020, &address, 0));
  EXPECT_STATUS(OUT_OF_MEMORY, RAW(cuMemAlloc, 3020, &address, std::size_t{1} << 50));
  EXPECT_STATUS(OUT_OF_MEMORY, RAW(cuMemAllocAsync, 11020, &address, std::size_t{1} << 50, first()));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemAllocManaged, 6000, &address, 8, 0));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemHostAlloc, 2020, &pinned, 8, 1024));
  EXPECT_OK(RAW(cuMemAllocAsync, 11020, &address, 0, first()));
  EXPECT_EQ(address, 0);
  EXPECT_OK(RAW(cuMemFree, 3020, 0));
  EXPECT_OK(RAW(cuMemAlloc, 3020, &address, 1024));
  EXPECT_OK(RAW(cuMemHostAlloc, 2020, &pinned, 1024, 0));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemFree, 3020, address + 256));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemFree, 3020, reinterpret_cast<CUdeviceptr>(pinned)));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemFreeHost, 2000, reinterpret_cast<void*>(address)));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemFreeHost, 2000, pageable.data()));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemFreeAsync, 11020, reinterpret_cast<CUdeviceptr>(pinned), first()));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemHostRegister, 6050, pinned, 1024, 0));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemHostUnregister, 4000, pinned));
  EXPECT_OK(RAW(cuMemFreeHost, 2000, pinned));
  EXPECT_OK(RAW(cuMemFree, 3020, address));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemFree, 3020, address));
  EXPECT_STATUS(HOST_MEMORY_NOT_REGISTERED, RAW(cuMemHostUnregister, 4000, pageable.data()));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemHostRegister, 6050, pageable.data(), 0, 0));
  EXPECT_OK(RAW(cuMemHostRegister, 6050, pageable.data(), pageable.size(), 0));
  EXPECT_STATUS(HOST_MEMORY_ALREADY_REGISTERED, RAW(cuMemHostRegister, 6050, &pageable[8], 8, 0));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemHostUnregister, 4000, &pageable[8]));
  EXPECT_OK(RAW(cuMemHostUnregister, 4000, pageable.data()));
}

TEST_F(DriverStatus, CopiesAndFills) {
  Scoped<CUdeviceptr> plain("cuMemFree", 3020);
  EXPECT_OK(RAW(cuMemAlloc, 3020, plain.out(), 1024));
  std::vector<char> host(4096);
  const auto pageable = reinterpret_cast<CUdeviceptr>(host.data());
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemcpyHtoD, 3020, plain, host.data(), 2048));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemcpyDtoH, 3020, host.data(), plain + 1020, 8));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemcpyHtoD, 3020, pageable, host.data(), 8));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemcpyAsync, 4000, 0, plain, 8, first()));
  EXPECT_OK(RAW(cuMemcpyAsync, 4000, 0, 0, 0, first()));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemsetD8, 3020, plain, 0, 2048));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemsetD8, 3020, pageable, 0, 8));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemsetD32, 3020, plain + 1, 0, 1));
  const CUDA_MEMCPY2D narrow{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                             .srcDevice = pageable,
                             .srcPitch = 8,
                             .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                             .dstDevice = plain,
                             .dstPitch = 16,
                             .WidthInBytes = 16,
                             .Height = 2};
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemcpy2DAsync, 3020, &narrow, first()));
  int value = 0;
  CUdeviceptr start = 0;
  const CUmemLocation here{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0};
  EXPECT_STATUS(INVALID_VALUE,
                RAW(cuPointerGetAttribute, 4000, &value, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pageable));
  EXPECT_STATUS(NOT_FOUND, RAW(cuMemGetAddressRange, 3020, &start, nullptr, pageable));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemAdvise, 12020, plain, 8, CU_MEM_ADVISE_SET_READ_MOSTLY, here));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemPrefetchAsync, 12020, plain, 8, here, 0, first()));
}

TEST_F(DriverStatus, Pools) {
  CUmemoryPool shared = nullptr;
  CUdeviceptr address = 0;
  cuuint64_t one = 1;
  Scoped<CUmemoryPool> pool("cuMemPoolDestroy", 11020);
  CUmemPoolProps properties{.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0}, .maxSize = 32 << 20};
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemPoolCreate, 11020, pool.out(), &properties));
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  EXPECT_OK(RAW(cuMemPoolCreate, 11020, pool.out(), &properties));
  EXPECT_STATUS(OUT_OF_MEMORY, RAW(cuMemAllocFromPoolAsync, 11020, &address, 65 << 20, pool, first()));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemPoolSetAttribute, 11020, pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &one));
  EXPECT_STATUS(INVALID_VALUE,
                RAW(cuMemPoolSetAttribute, 11020, pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &one));
  const CUmemAccessDesc revoke{properties.location, CU_MEM_ACCESS_FLAGS_PROT_NONE};
  EXPECT_STATUS(INVALID_DEVICE, RAW(cuMemPoolSetAccess, 11020, pool, &revoke, 1));
  EXPECT_OK(RAW(cuDeviceGetDefaultMemPool, 11020, &shared, 0));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemPoolDestroy, 11020, shared));
}

TEST_F(DriverStatus, Launches) {
  const ObjectCode code = Program(R"(
    extern "C" __global__ void any(int*) {}
    extern "C" __global__ void __launch_bounds__(64) bounded(int*) {})")
                              .compile();
  const auto function = [&](const char* name) {
    return reinterpret_cast<CUfunction>(code.get_kernel(name).native());
  };
  CUdeviceptr argument = memory();
  void* arguments = &argument;
  const auto launch = [&](const char* name, unsigned grid_y, unsigned block_x, unsigned block_z,
                          unsigned shared_size) {
    return RAW(cuLaunchKernel, 4000, function(name), 1, grid_y, 1, block_x, 1, block_z, shared_size, first(),
               &arguments, nullptr);
  };
  EXPECT_OK(launch("any", 1, 1024, 1, 48 << 10));
  EXPECT_STATUS(INVALID_VALUE, launch("any", 0, 1, 1, 0));
  EXPECT_STATUS(INVALID_VALUE, launch("any", 65536, 1, 1, 0));
  EXPECT_STATUS(INVALID_VALUE, launch("any", 1, 1025, 1, 0));
  EXPECT_STATUS(INVALID_VALUE, launch("any", 1, 1, 65, 0));
  EXPECT_STATUS(INVALID_VALUE, launch("any", 1, 1024, 2, 0));
  EXPECT_STATUS(INVALID_VALUE, launch("any", 1, 1, 1, (48 << 10) + 1));
  EXPECT_STATUS(INVALID_VALUE, launch("bounded", 1, 65, 1, 0));
  EXPECT_STATUS(INVALID_VALUE,
                RAW(cuLaunchKernel, 4000, function("any"), 1, 1, 1, 1, 1, 1, 0, first(), nullptr, nullptr));
  EXPECT_STATUS(INVALID_HANDLE,
                RAW(cuLaunchKernel, 4000, nullptr, 1, 1, 1, 1, 1, 1, 0, first(), &arguments, nullptr));
  EXPECT_STATUS(COOPERATIVE_LAUNCH_TOO_LARGE, RAW(cuLaunchCooperativeKernel, 9000, function("any"), 1 << 20,
                                                  1, 1, 32, 1, 1, 0, first(), &arguments));
  CUkernel kernel = code.get_kernel("any").native();
  CUlibrary library = nullptr;
  std::size_t size = 0;
  EXPECT_STATUS(INVALID_VALUE, RAW(cuKernelGetParamInfo, 12040, kernel, 1, &size, &size));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuKernelSetAttribute, 12000,
                                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 20, kernel, 0));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuKernelSetAttribute, 12000, CU_FUNC_ATTRIBUTE_NUM_REGS, 8, kernel, 0));
  EXPECT_STATUS(NOT_FOUND, RAW(cuLibraryGetKernel, 12000, &kernel, code.native(), "absent"));
  EXPECT_STATUS(NOT_FOUND, RAW(cuLibraryGetGlobal, 12000, &argument, &size, code.native(), "absent"));
  EXPECT_STATUS(FILE_NOT_FOUND, RAW(cuLibraryLoadFromFile, 12000, &library, "absent.cubin", nullptr, nullptr,
                                    0, nullptr, nullptr, 0));
  stream().sync();
}

}  // namespace
}  // namespace cuspid::test
