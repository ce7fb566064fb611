// The bare calls of bench/bindings.py. Each case has the same operands.

#include "native/case.hpp"

namespace cuspid::bench {
namespace {

struct BindingOperands {
  explicit BindingOperands(Operands given)
      : stream(given.get<CUstream>(0)),
        event(given.get<CUevent>(1)),
        context(given.get<CUcontext>(2)),
        pointer(given.get<CUdeviceptr>(3)),
        module(given.get<CUmodule>(4)),
        function(given.get<CUfunction>(5)) {}

  CUstream stream;
  CUevent event;
  CUcontext context;
  CUdeviceptr pointer;
  CUmodule module;
  CUfunction function;
};

}  // namespace

/// A case that makes one call. `out` has room for any output.
#define BENCH_CALL(name, version, ...)                          \
  BENCH_CASE(c_##name) {                                        \
    BENCH_DRIVER(name, version);                                \
    [[maybe_unused]] BindingOperands in(operands);              \
    [[maybe_unused]] union {                                    \
      int number;                                               \
      CUcontext context;                                        \
      CUfunction function;                                      \
    } out{};                                                    \
    return repeat(calls, [&] { check(name##_(__VA_ARGS__)); }); \
  }

BENCH_CALL(cuCtxGetCurrent, 4000, &out.context)
BENCH_CALL(cuCtxSetCurrent, 4000, in.context)
BENCH_CALL(cuDeviceGet, 2000, &out.number, 0)
BENCH_CALL(cuDeviceGetAttribute, 2000, &out.number, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0)
BENCH_CALL(cuStreamQuery, 2000, in.stream)
BENCH_CALL(cuStreamSynchronize, 2000, in.stream)
BENCH_CALL(cuEventQuery, 2000, in.event)
BENCH_CALL(cuEventRecord, 2000, in.event, in.stream)
BENCH_CALL(cuMemsetD8Async, 3020, in.pointer, 0, 4, in.stream)
BENCH_CALL(cuPointerGetAttribute, 4000, &out, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, in.pointer)
BENCH_CALL(cuModuleGetFunction, 2000, &out.function, in.module, "take")
BENCH_CALL(cuFuncGetAttribute, 2020, &out.number, CU_FUNC_ATTRIBUTE_NUM_REGS, in.function)

BENCH_CASE(c_cuTensorMapEncodeTiled) {
  BENCH_DRIVER(cuTensorMapEncodeTiled, 12000);
  const BindingOperands in(operands);
  const cuuint64_t shape[] = {8, 8}, strides[] = {32};
  const cuuint32_t box[] = {8, 8}, steps[] = {1, 1};
  CUtensorMap map;
  return repeat(calls, [&] {
    check(cuTensorMapEncodeTiled_(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2,
                                  reinterpret_cast<void*>(in.pointer), shape, strides, box, steps, {}, {}, {},
                                  {}));
  });
}

BENCH_CASE(c_cuLaunchKernel) {
  BENCH_DRIVER(cuLaunchKernel, 4000);
  BindingOperands in(operands);
  int count = 1;
  float scale = 2;
  void* arguments[] = {&in.pointer, &in.pointer, &count, &scale};
  return repeat(calls, [&] {
    check(cuLaunchKernel_(in.function, 1, 1, 1, 1, 1, 1, 0, in.stream, arguments, nullptr));
  });
}

}  // namespace cuspid::bench
