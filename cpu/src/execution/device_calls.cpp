#include "execution/device_calls.hpp"

#include <array>
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "execution/block_runner.hpp"
#include "kernel/device_heap.hpp"

namespace cuspid::cpu {
namespace calls {
namespace {

BlockRunner& runner(abi::Block* block) { return *reinterpret_cast<BlockRunner*>(block); }

CUSPID_SUSPENDS void barrier(abi::Block* block, bool vote) { runner(block).barrier(vote); }

CUSPID_SUSPENDS unsigned long long warp(abi::Block* block, abi::WarpOperation operation, unsigned mask,
                                        unsigned long long value, unsigned operand) {
  return runner(block).warp_operation(operation, mask, value, operand);
}

CUSPID_SUSPENDS void grid_barrier(abi::Block* block) { runner(block).grid_barrier(); }
CUSPID_SUSPENDS void yield(abi::Block* block) { runner(block).yield(); }

[[gnu::format(printf, 3, 4)]] CUSPID_SUSPENDS void fail(abi::Block* block, abi::Failure failure,
                                                        const char* format, ...) {
  static constexpr std::array statuses{CUDA_ERROR_ASSERT, CUDA_ERROR_LAUNCH_FAILED,
                                       CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_MISALIGNED_ADDRESS};
  std::array<char, 4096> text;
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  runner(block).report(statuses[static_cast<std::size_t>(failure)], text.data());
  runner(block).abandon();
}

int print(const char* format, std::va_list arguments) {
  if (format == nullptr) return -1;
  // A bad pointer faults in this dry run, and not while stdout is locked.
  std::va_list copy;
  va_copy(copy, arguments);
  const int size = std::vsnprintf(nullptr, 0, format, copy);
  va_end(copy);
  if (size < 0) return -2;
  std::vprintf(format, arguments);
  std::fflush(stdout);

  int count = 0;  // A GPU returns the number of arguments.
  for (const char* at = std::strchr(format, '%'); at != nullptr && at[1] != '\0';
       at = std::strchr(at + 2, '%')) {
    if (at[1] != '%') ++count;
  }
  return count;
}

unsigned long long nanoseconds() {
  return static_cast<unsigned long long>(std::chrono::steady_clock::now().time_since_epoch() /
                                         std::chrono::nanoseconds(1));
}

CUSPID_SUSPENDS void release(abi::Block* block, void* address) {
  if (address == nullptr || heap_release(address)) return;
  fail(block, abi::Failure::trap, "freed %p, which no kernel allocated or which was freed before", address);
}

CUSPID_SUSPENDS void set_conditional(abi::Block* block, unsigned long long handle, unsigned value) {
  if (runner(block).grid().host().set_conditional(handle, value)) return;
  fail(block, abi::Failure::bad_address,
       "cudaGraphSetConditional got %#llx, which is no handle of a running graph", handle);
}

}  // namespace
}  // namespace calls

constinit const abi::Runtime device_calls{
    .barrier = calls::barrier,
    .warp = calls::warp,
    .grid_barrier = calls::grid_barrier,
    .yield = calls::yield,
    .fail = calls::fail,
    .print = calls::print,
    .nanoseconds = calls::nanoseconds,
    .allocate = heap_allocate,
    .release = calls::release,
    .set_conditional = calls::set_conditional,
};

}  // namespace cuspid::cpu
