#pragma once

#include <ucontext.h>

#include <cstddef>
#include <cstring>
#include <vector>

#include "execution/guarded_region.hpp"

// Marks a function that is on the stack when a fiber is suspended. Its frame is copied about and may never
// return, which sanitizers cannot follow.
#if defined(__clang__)
#define CUSPID_SUSPENDS __attribute__((no_sanitize("address"), disable_sanitizer_instrumentation))
#else
#define CUSPID_SUSPENDS __attribute__((no_sanitize_address, no_sanitize_thread))
#endif

/// Pushes the registers that calls preserve, calls `choose` on `side_stack`, and continues whatever was left
/// at the stack pointer that it returns.
extern "C" void cuspid_cpu_switch(void* context, void* (*choose)(void* context, void* stack_pointer),
                                  void* side_stack);

namespace cuspid::cpu {

/// One stack on which fibers take turns; a suspended one keeps a copy of the part it used. Kernels have small
/// frames and never share the address of a local, so this is as quick as a stack each, and a block of 1024
/// threads needs one guard page and next to no memory.
class FiberStack {
 public:
  static constexpr std::size_t size = 1024 * 1024;

  /// Given the place at which a fiber was left, returns the place to continue: a result of start, restore or
  /// leave.
  using Choose = void* (*)(void* context, void* place);

  class Suspended {
    friend FiberStack;
    std::vector<std::byte> frames_;  // Only grows.
    std::size_t used_ = 0;
  };

  FiberStack();
  FiberStack(const FiberStack&) = delete;
  FiberStack& operator=(const FiberStack&) = delete;
  ~FiberStack();

  /// Runs `entry(context)` as the first fiber, and returns once a Choose has returned leave().
  void run(void (*entry)(void*), void* context);

  /// Leaves the running fiber.
  CUSPID_SUSPENDS void suspend(void* context, Choose choose) const {
    cuspid_cpu_switch(context, choose, side_top_);
  }

  void save(Suspended& fiber, void* place) const {
    fiber.used_ = static_cast<std::size_t>(top_ - static_cast<std::byte*>(place));
    if (fiber.used_ + copy_step > fiber.frames_.size()) [[unlikely]]
      fiber.frames_.resize(fiber.used_ + copy_step);
    std::byte* to = fiber.frames_.data();
    const auto* from = static_cast<const std::byte*>(place);
    // A wide load would stall on the registers that were only just pushed.
#pragma GCC unroll 8
    for (std::size_t at = 0; at < copy_step; at += sizeof(void*)) {
      std::memcpy(to + at, from + at, sizeof(void*));
      asm("" ::: "memory");
    }
    copy(to + copy_step, from + copy_step, fiber.used_ - copy_step);
  }

  [[nodiscard]] void* restore(const Suspended& fiber) const {
    std::byte* place = top_ - fiber.used_;
    copy(place, fiber.frames_.data(), fiber.used_);
    return place;
  }

  /// A new fiber that calls the `entry` of run(), which must not return.
  [[nodiscard]] void* start() const;
  [[nodiscard]] void* leave() const { return host_; }

  /// Makes run() return as soon as the signal handler that got `interrupted` does.
  void leave_from_signal(ucontext_t& interrupted) const;
  /// Tells the sanitizers that frames were dropped without returning.
  void forget_frames();

  [[nodiscard]] bool overflows_at(const void* address) const { return region_.is_just_before(address); }

 private:
  static constexpr std::size_t copy_step = 64;

  /// May copy up to a step more. For the usual few hundred bytes, this beats a call of memcpy.
  static void copy(std::byte* to, const std::byte* from, std::size_t bytes) {
    for (std::size_t at = 0; at < bytes; at += copy_step) {
      std::memcpy(to + at, from + at, copy_step);
      asm("");  // Keeps the loop from becoming that call.
    }
  }

  GuardedRegion region_;
  std::byte* top_;
  std::byte* side_top_;  // Above the fibers' stack lies the one on which they are chosen.
  void (*entry_)(void*) = nullptr;
  void* host_ = nullptr;
  [[maybe_unused]] void* sanitizer_fiber_ = nullptr;
};

}  // namespace cuspid::cpu
