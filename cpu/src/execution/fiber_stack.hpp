#pragma once

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <vector>

#include "common/address_range.hpp"
#include "common/guarded_region.hpp"
#include "common/suspends.hpp"

namespace cuspid::cpu {

/// Where some code was left. The assembly in fiber_stack.cpp knows this layout.
struct Registers {
  std::byte* stack_pointer;
  void (*code)(void*);
#if defined(__aarch64__)
  std::array<void*, 19> preserved;
#else
  std::array<void*, 6> preserved;
#endif
};

/// Returns the registers to continue with.
using Choose = const Registers* (*)(void* context);

/// Leaves the caller's registers in `saved`, and calls `choose` on `side_stack`.
extern "C" void cuspid_cpu_switch(void* context, Choose choose, void* side_stack, Registers* saved);

/// One stack on which fibers take turns; a suspended one keeps a copy of the part it used. Kernels have small
/// frames and never share the address of a local, so this is nearly as quick as a stack each, and a block of
/// 1024 threads needs one guard page and next to no memory.
class FiberStack {
 public:
  static constexpr std::size_t size = 1024 * 1024;

  class Suspended {
    friend FiberStack;
    Registers registers_;
    std::vector<std::byte> frames_;  // Only grows.
  };

  FiberStack();
  FiberStack(const FiberStack&) = delete;
  FiberStack& operator=(const FiberStack&) = delete;
  ~FiberStack();

  /// Runs `entry(context)` as the first fiber, and returns once a Choose has returned leave().
  void run(void (*entry)(void*), void* context);

  /// Leaves the running fiber. To continue it later, `choose` must save() it before anything else runs.
  CUSPID_SUSPENDS void suspend(Suspended& fiber, void* context, Choose choose) const {
    cuspid_cpu_switch(context, choose, side_top_, &fiber.registers_);
  }

  void save(Suspended& fiber) const {
    const std::size_t used = used_by(fiber);
    if (used + copy_step > fiber.frames_.size()) [[unlikely]]
      fiber.frames_.resize(used + copy_step);
    copy(fiber.frames_.data(), fiber.registers_.stack_pointer, used);
  }

  [[nodiscard]] const Registers* restore(const Suspended& fiber) const {
    copy(fiber.registers_.stack_pointer, fiber.frames_.data(), used_by(fiber));
    return &fiber.registers_;
  }

  /// A new fiber that calls the `entry` of run(), which must not return.
  [[nodiscard]] const Registers* start() const { return &first_; }
  [[nodiscard]] const Registers* leave() const { return &host_; }

  /// Makes run() return as soon as the signal handler that got `interrupted` does.
  void leave_from_signal(ucontext_t& interrupted) const;
  /// Tells the sanitizers that frames were dropped without returning.
  void forget_frames();

  [[nodiscard]] AddressRange addresses() const { return {number_of(region_.begin()), size}; }
  [[nodiscard]] bool overflows_at(const void* address) const { return region_.is_just_before(address); }

 private:
  static constexpr std::size_t copy_step = 32;

  [[nodiscard]] std::size_t used_by(const Suspended& fiber) const {
    return static_cast<std::size_t>(top_ - fiber.registers_.stack_pointer);
  }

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
  Registers first_{};
  Registers host_{};
  [[maybe_unused]] void* sanitizer_fiber_ = nullptr;
};

}  // namespace cuspid::cpu
