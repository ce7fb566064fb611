// What the CPU device is measured against.

#include <ucontext.h>

#include <array>
#include <csetjmp>
#include <vector>

#include "native/case.hpp"

// _longjmp without the check of fortified builds, which refuses to change stacks.
[[noreturn]] void jump_between_stacks(std::jmp_buf target, int value) asm("_longjmp");

namespace cuspid::bench {
namespace {

/// The reduction of bench/cpu_device.py on the usual kind of fibers: a stack each, switched by _setjmp.
class FiberReduction {
 public:
  FiberReduction() {
    instance = this;
    for (thread_ = 0; thread_ < block_size; ++thread_) {
      ucontext_t fiber;
      getcontext(&fiber);
      fiber.uc_stack = {.ss_sp = &stacks_[thread_ * stack_size], .ss_size = stack_size};
      makecontext(&fiber, [] { instance->run_thread(); }, 0);
      if (_setjmp(scheduler_) == 0) setcontext(&fiber);
    }
  }

  void run(const float* values, float* sums, unsigned blocks) {
    for (values_ = values, sum_ = sums; sum_ < sums + blocks; values_ += block_size, ++sum_) {
      for (finished_ = false; !finished_;) {
        for (thread_ = 0; thread_ < block_size; ++thread_) {
          if (_setjmp(scheduler_) == 0) jump_between_stacks(fibers_[thread_], 1);
        }
      }
    }
  }

 private:
  static constexpr unsigned block_size = 256;
  static constexpr std::size_t stack_size = 64 * 1024 + 64;  // Staggered, to spread over the cache.
  static inline FiberReduction* instance;

  void barrier() {
    if (_setjmp(fibers_[thread_]) == 0) jump_between_stacks(scheduler_, 1);
  }

  [[noreturn]] void run_thread() {
    for (;;) {
      barrier();
      partial_[thread_] = values_[thread_];
      barrier();
      for (unsigned half = block_size / 2; half > 0; half /= 2) {
        if (thread_ < half) partial_[thread_] += partial_[thread_ + half];
        barrier();
      }
      if (thread_ == 0) *sum_ = partial_[0];
      finished_ = true;
    }
  }

  std::vector<char> stacks_ = std::vector<char>(block_size * stack_size);
  std::jmp_buf scheduler_;
  std::array<std::jmp_buf, block_size> fibers_;
  std::array<float, block_size> partial_;
  const float* values_ = nullptr;
  float* sum_ = nullptr;
  unsigned thread_ = 0;
  bool finished_ = false;
};

}  // namespace

// Operands: x, y and their length.
BENCH_CASE(scalar_saxpy) {
  return repeat(calls, [x = operands.get<float*>(0), y = operands.get<float*>(1), n = operands.get<int>(2)] {
    for (int i = 0; i < n; ++i) {
      y[i] += 2 * x[i];
      asm volatile("" ::: "memory");  // Keeps the loop from being vectorised.
    }
  });
}

// Operands: the values, room for a sum of each 256, and the number of sums.
BENCH_CASE(setjmp_reduction) {
  FiberReduction fibers;
  return repeat(calls, [&] {
    fibers.run(operands.get<float*>(0), operands.get<float*>(1), operands.get<unsigned>(2));
  });
}

}  // namespace cuspid::bench
