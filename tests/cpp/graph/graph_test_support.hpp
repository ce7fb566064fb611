#pragma once

#include <chrono>
#include <thread>

#include "support.hpp"

namespace cuspid::test {

class GraphTest : public DeviceTest {
 protected:
  static constexpr const char* source = R"(
    #include <cuda_device_runtime_api.h>
    extern "C" __global__ void add(int* x, int amount) { atomicAdd(x, amount); }
    extern "C" __global__ void append_digit(int* x, int digit) { *x = *x * 10 + digit; }
    struct Pair { int a, b; };
    extern "C" __global__ void add_pair(int* x, Pair pair) { *x += pair.a + pair.b; }
    extern "C" __global__ void count_down(cudaGraphConditionalHandle again, int* x) {
      cudaGraphSetConditional(again, --*x > 0);
    })";

  static Kernel kernel(const char* name) {
    static const ObjectCode& code = *new ObjectCode(Program(source, {.arch = device().arch()}).compile());
    return code.get_kernel(name);
  }

  [[nodiscard]] TypedBuffer<int> cell(int value = 0) const { return to_device(stream(), std::vector{value}); }
  [[nodiscard]] int read(const TypedBuffer<int>& buffer) const { return to_host(stream(), buffer).front(); }

  /// Operands are released on another thread, a moment after their last use.
  static bool goes(const std::weak_ptr<const void>& operand) {
    for (int tries = 0; tries < 10000 && !operand.expired(); ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return operand.expired();
  }
};

}  // namespace cuspid::test
