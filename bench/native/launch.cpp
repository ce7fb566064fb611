#include "cuspid/launch.hpp"

#include "cuspid/event.hpp"
#include "native/case.hpp"

namespace cuspid::bench {
namespace {

// Operands: a stream, a kernel, and an address in device memory.
template <class... Values>
double launch_from_c(int calls, Operands operands, Values... values) {
  BENCH_DRIVER(cuKernelGetFunction, 12000);
  BENCH_DRIVER(cuLaunchKernel, 4000);
  const auto stream = operands.get<CUstream>(0);
  CUfunction function = nullptr;
  check(cuKernelGetFunction_(&function, operands.get<CUkernel>(1)));
  return repeat(calls, [&] {
    void* pointers[] = {&values..., nullptr};
    check(cuLaunchKernel_(function, 1, 1, 1, 32, 1, 1, 0, stream, pointers, nullptr));
  });
}

template <class... Values>
double launch_from_cpp(int calls, Operands operands, const Values&... values) {
  const Stream stream = Stream::from_native(operands.get<CUstream>(0));
  const Kernel kernel = Kernel::from_native(operands.get<CUkernel>(1));
  const auto once = [&] { launch(stream, {.grid = 1, .block = 32}, kernel, values...); };
  once();  // The first launch of a Kernel reads its parameter list.
  if (!stream.is_capturing()) stream.sync();
  return repeat(calls, once);
}

Buffer launch_buffer(Operands operands) { return Buffer::borrow(operands.get<void*>(2), 4); }

}  // namespace

BENCH_CASE(c_launch_0) { return launch_from_c(calls, operands); }
BENCH_CASE(cpp_launch_0) { return launch_from_cpp(calls, operands); }

BENCH_CASE(c_launch_4) {
  void* x = operands.get<void*>(2);
  return launch_from_c(calls, operands, 2.0F, x, x, 0);
}

// The least that keeps the launch in order with the default stream, both ways.
BENCH_CASE(c_launch_4_in_order) {
  BENCH_DRIVER(cuEventRecord, 2000);
  BENCH_DRIVER(cuStreamWaitEvent, 3020);
  BENCH_DRIVER(cuKernelGetFunction, 12000);
  BENCH_DRIVER(cuLaunchKernel, 4000);
  const auto stream = operands.get<CUstream>(0);
  const Event event(Stream::legacy_default().context());
  const auto link = [handle = event.native()](CUstream earlier, CUstream later) {
    check(cuEventRecord_(handle, earlier));
    check(cuStreamWaitEvent_(later, handle, 0));
  };
  CUfunction function = nullptr;
  check(cuKernelGetFunction_(&function, operands.get<CUkernel>(1)));
  float a = 2;
  void* x = operands.get<void*>(2);
  int n = 0;
  void* pointers[] = {&a, static_cast<void*>(&x), static_cast<void*>(&x), &n};
  return repeat(calls, [&] {
    link(nullptr, stream);
    check(cuLaunchKernel_(function, 1, 1, 1, 32, 1, 1, 0, stream, pointers, nullptr));
    link(stream, nullptr);
  });
}

BENCH_CASE(cpp_launch_4) {
  const Buffer x = launch_buffer(operands);
  return launch_from_cpp(calls, operands, 2.0F, x, x, 0);
}

BENCH_CASE(c_launch_16) {
  void* x = operands.get<void*>(2);
  const float a = 2;
  return launch_from_c(calls, operands, a, x, x, 0, a, x, x, 0, a, x, x, 0, a, x, x, 0);
}

BENCH_CASE(cpp_launch_16) {
  const Buffer x = launch_buffer(operands);
  const float a = 2;
  return launch_from_cpp(calls, operands, a, x, x, 0, a, x, x, 0, a, x, x, 0, a, x, x, 0);
}

}  // namespace cuspid::bench
