// The first operand of each case is a stream.

#include "native/case.hpp"

namespace cuspid::bench {

BENCH_CASE(c_buffer_copy) {
  BENCH_DRIVER(cuMemcpyAsync, 4000);
  return repeat(calls, [&] {
    check(cuMemcpyAsync_(operands.get<CUdeviceptr>(1), operands.get<CUdeviceptr>(2), 1024,
                         operands.get<CUstream>(0)));
  });
}

BENCH_CASE(c_buffer_fill) {
  BENCH_DRIVER(cuMemsetD8Async, 3020);
  return repeat(calls, [&] {
    check(cuMemsetD8Async_(operands.get<CUdeviceptr>(1), 0, 1024, operands.get<CUstream>(0)));
  });
}

BENCH_CASE(c_buffer_cycle) {
  BENCH_DRIVER(cuMemAllocAsync, 11020);
  BENCH_DRIVER(cuMemFreeAsync, 11020);
  return repeat(calls, [&] {
    CUdeviceptr pointer = 0;
    check(cuMemAllocAsync_(&pointer, 1024, operands.get<CUstream>(0)));
    check(cuMemFreeAsync_(pointer, operands.get<CUstream>(0)));
  });
}

BENCH_CASE(c_idle_sync) {
  BENCH_DRIVER(cuStreamSynchronize, 2000);
  return repeat(calls, [&] { check(cuStreamSynchronize_(operands.get<CUstream>(0))); });
}

BENCH_CASE(c_record) {
  BENCH_DRIVER(cuEventRecord, 2000);
  return repeat(calls, [&] { check(cuEventRecord_(operands.get<CUevent>(1), operands.get<CUstream>(0))); });
}

BENCH_CASE(c_is_done) {
  BENCH_DRIVER(cuEventQuery, 2000);
  return repeat(calls, [&] { check(cuEventQuery_(operands.get<CUevent>(1))); });
}

BENCH_CASE(c_event_cycle) {
  BENCH_DRIVER(cuEventCreate, 2000);
  BENCH_DRIVER(cuEventDestroy, 4000);
  return repeat(calls, [&] {
    CUevent event = nullptr;
    check(cuEventCreate_(&event, CU_EVENT_DISABLE_TIMING));
    check(cuEventDestroy_(event));
  });
}

}  // namespace cuspid::bench
