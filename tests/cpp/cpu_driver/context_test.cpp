// Programs written against the driver itself, with contexts and modules of their own.

#include <array>

#include "cpu_driver/failure_injection.hpp"
#include "cpu_driver/raw_driver.hpp"

namespace cuspid::test {
namespace {

using DriverContext = RawDriverTest;

TEST_F(DriverContext, AModuleRunsWithItsVariables) {
  const ObjectCode code = Program(R"(
    __device__ int factor = 2;
    extern "C" __global__ void scale(char offset, int* x) { x[threadIdx.x] = x[threadIdx.x] * factor + offset; })")
                              .compile();
  Scoped<CUcontext> context("cuCtxDestroy", 4000);
  Scoped<CUmodule> module("cuModuleUnload", 2000);
  EXPECT_OK(RAW(cuCtxCreate, 12050, context.out(), nullptr, 0, 0));
  EXPECT_OK(RAW(cuModuleLoadData, 2000, module.out(), code.image().data()));
  CUfunction scale = nullptr;
  CUdeviceptr factor = 0;
  CUdeviceptr x = 0;
  std::array values{1, 2, 3};
  char offset = 1;
  std::array<void*, 2> arguments{&offset, &x};
  EXPECT_OK(RAW(cuModuleGetFunction, 2000, &scale, module, "scale"));
  EXPECT_OK(RAW(cuModuleGetGlobal, 3020, &factor, nullptr, module, "factor"));
  EXPECT_OK(RAW(cuMemAlloc, 3020, &x, sizeof values));
  EXPECT_OK(RAW(cuMemcpyHtoD, 3020, x, values.data(), sizeof values));
  EXPECT_OK(RAW(cuMemsetD32, 3020, factor, 10, 1));
  EXPECT_OK(RAW(cuLaunchKernel, 4000, scale, 1, 1, 1, 3, 1, 1, 0, nullptr, arguments.data(), nullptr));
  EXPECT_OK(RAW(cuMemcpyDtoH, 3020, values.data(), x, sizeof values));
  EXPECT_EQ(values, (std::array{11, 21, 31}));
}

TEST_F(DriverContext, TheNullStreamCanBeThePerThreadOne) {
  const auto id_of = [](CUstream handle, bool per_thread) {
    unsigned long long id = 0;
    EXPECT_OK(reinterpret_cast<PFN_cuStreamGetId_v12000>(
        native::driver_symbol("cuStreamGetId", 12000, per_thread))(handle, &id));
    return id;
  };
  EXPECT_EQ(id_of(nullptr, false), id_of(CU_STREAM_LEGACY, true));
  EXPECT_EQ(id_of(nullptr, true), id_of(CU_STREAM_PER_THREAD, false));
  EXPECT_NE(id_of(nullptr, true), id_of(nullptr, false));
}

TEST_F(DriverContext, DestroyingAContextReleasesWhatItHad) {
  if (!on_cpu_device()) GTEST_SKIP() << "needs CUSPID_DEVICE=cpu";
  const std::size_t before = live_resources_at_rest();
  CUcontext context = nullptr;
  CUstream made = nullptr;
  CUdeviceptr address = 0;
  EXPECT_OK(RAW(cuCtxCreate, 12050, &context, nullptr, 0, 0));
  EXPECT_OK(RAW(cuStreamCreate, 2000, &made, 0));
  EXPECT_OK(RAW(cuMemAlloc, 3020, &address, 8));
  EXPECT_EQ(live_resources(), before + 3);
  EXPECT_OK(RAW(cuCtxDestroy, 4000, context));
  EXPECT_EQ(live_resources(), before);
  EXPECT_STATUS(INVALID_HANDLE, RAW(cuStreamQuery, 2000, made));
  EXPECT_EQ(Device().context(), device().primary_context());
}

TEST_F(DriverContext, WhatTheCpuDeviceLacksIsNotSupported) {
  if (!on_cpu_device()) GTEST_SKIP() << "needs CUSPID_DEVICE=cpu";
  CUdeviceptr address = 0;
  EXPECT_STATUS(NOT_SUPPORTED, RAW(cuMemAddressReserve, 10020, &address, 1 << 21, 0, 0, 0));
}

}  // namespace
}  // namespace cuspid::test
