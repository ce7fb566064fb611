#include "execution/fiber_stack.hpp"

#include <cstdint>
#include <utility>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#elif defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#endif

/// The second half of cuspid_cpu_switch: loads the Registers that a Choose has returned.
extern "C" void cuspid_cpu_resume();

namespace cuspid::cpu {
namespace {

// The switch leaves its `context` in the first argument register, where a new fiber's entry finds it.
#if defined(__x86_64__)

asm(R"(
  .pushsection .text
  .globl cuspid_cpu_switch, cuspid_cpu_resume
  .hidden cuspid_cpu_switch, cuspid_cpu_resume
  .type cuspid_cpu_switch, @function
  .p2align 4
cuspid_cpu_switch:
  .cfi_startproc
  .cfi_undefined rip
  pop 8(%rcx)
  mov %rsp, (%rcx)
  mov %rbx, 16(%rcx); mov %rbp, 24(%rcx); mov %r12, 32(%rcx)
  mov %r13, 40(%rcx); mov %r14, 48(%rcx); mov %r15, 56(%rcx)
  mov %rdi, %rbx
  mov %rdx, %rsp
  call *%rsi
  mov %rbx, %rdi
cuspid_cpu_resume:
  mov (%rax), %rsp
  mov 16(%rax), %rbx; mov 24(%rax), %rbp; mov 32(%rax), %r12
  mov 40(%rax), %r13; mov 48(%rax), %r14; mov 56(%rax), %r15
  push 8(%rax)
  ret
  .cfi_endproc
  .size cuspid_cpu_switch, . - cuspid_cpu_switch
  .popsection
)");

constexpr std::size_t return_address_size = 8;

void resume_on_return(ucontext_t& context, const Registers* registers) {
  context.uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(cuspid_cpu_resume);
  context.uc_mcontext.gregs[REG_RAX] = reinterpret_cast<greg_t>(registers);
}

#elif defined(__aarch64__)

asm(R"(
  .pushsection .text
  .globl cuspid_cpu_switch, cuspid_cpu_resume
  .hidden cuspid_cpu_switch, cuspid_cpu_resume
  .type cuspid_cpu_switch, %function
  .p2align 4
cuspid_cpu_switch:
  .cfi_startproc
  .cfi_undefined x30
  mov x16, sp
  stp x16, x30, [x3]; stp x19, x20, [x3, #16]; stp x21, x22, [x3, #32]; stp x23, x24, [x3, #48]
  stp x25, x26, [x3, #64]; stp x27, x28, [x3, #80]; stp d8, d9, [x3, #96]; stp d10, d11, [x3, #112]
  stp d12, d13, [x3, #128]; stp d14, d15, [x3, #144]; str x29, [x3, #160]
  mov x19, x0
  mov sp, x2
  blr x1
  mov x1, x0
  mov x0, x19
cuspid_cpu_resume:
  ldp x17, x16, [x1]; ldp x19, x20, [x1, #16]; ldp x21, x22, [x1, #32]; ldp x23, x24, [x1, #48]
  ldp x25, x26, [x1, #64]; ldp x27, x28, [x1, #80]; ldp d8, d9, [x1, #96]; ldp d10, d11, [x1, #112]
  ldp d12, d13, [x1, #128]; ldp d14, d15, [x1, #144]; ldr x29, [x1, #160]
  mov sp, x17
  mov x30, #0  // Ends a new fiber's backtrace.
  ret x16
  .cfi_endproc
  .size cuspid_cpu_switch, . - cuspid_cpu_switch
  .popsection
)");

constexpr std::size_t return_address_size = 0;

void resume_on_return(ucontext_t& context, const Registers* registers) {
  context.uc_mcontext.pc = reinterpret_cast<std::uintptr_t>(cuspid_cpu_resume);
  context.uc_mcontext.regs[1] = reinterpret_cast<std::uintptr_t>(registers);
}

#else
#error "the CPU device runs on x86-64 and AArch64"
#endif

constexpr std::size_t side_stack_size = 256 * 1024;

}  // namespace

FiberStack::FiberStack()
    : region_(size + side_stack_size), top_(region_.begin() + size), side_top_(region_.end()) {
  forget_frames();
}

FiberStack::~FiberStack() {
#if defined(__SANITIZE_THREAD__)
  __tsan_destroy_fiber(sanitizer_fiber_);
#endif
}

void FiberStack::run(void (*entry)(void*), void* context) {
  // The entry's return address is never written, and a null one ends a backtrace.
  first_ = {.stack_pointer = top_ - return_address_size, .code = entry};
  // To the sanitizers, all that runs on this stack is one fiber.
#if defined(__SANITIZE_ADDRESS__)
  void* host_frames = nullptr;
  const void* host_bottom = nullptr;
  std::size_t host_size = 0;
  __sanitizer_start_switch_fiber(&host_frames, region_.begin(), region_.size());
  __sanitizer_finish_switch_fiber(sanitizer_fiber_, &host_bottom, &host_size);
#elif defined(__SANITIZE_THREAD__)
  void* host_fiber = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(sanitizer_fiber_, 0);
#endif
  thread_local FiberStack* entered;
  entered = this;
  cuspid_cpu_switch(context, [](void*) { return entered->start(); }, side_top_, &host_);
#if defined(__SANITIZE_ADDRESS__)
  __sanitizer_start_switch_fiber(&sanitizer_fiber_, host_bottom, host_size);
  __sanitizer_finish_switch_fiber(host_frames, nullptr, nullptr);
#elif defined(__SANITIZE_THREAD__)
  __tsan_switch_to_fiber(host_fiber, 0);
#endif
}

void FiberStack::leave_from_signal(ucontext_t& interrupted) const { resume_on_return(interrupted, &host_); }

void FiberStack::forget_frames() {
#if defined(__SANITIZE_ADDRESS__)
  __asan_unpoison_memory_region(region_.begin(), region_.size());
#elif defined(__SANITIZE_THREAD__)
  if (void* old = std::exchange(sanitizer_fiber_, __tsan_create_fiber(0))) __tsan_destroy_fiber(old);
#endif
}

}  // namespace cuspid::cpu
