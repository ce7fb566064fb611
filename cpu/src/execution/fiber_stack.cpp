#include "execution/fiber_stack.hpp"

#include <cstdint>
#include <utility>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#elif defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#endif

/// The second half of cuspid_cpu_switch: pops the registers and returns.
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
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  push %rax  # Aligns the frames for copying.
  mov %rdi, %rbx
  mov %rsi, %rax
  mov %rsp, %rsi
  mov %rdx, %rsp
  call *%rax
  mov %rax, %rsp
  mov %rbx, %rdi
cuspid_cpu_resume:
  pop %rax; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .cfi_endproc
  .size cuspid_cpu_switch, . - cuspid_cpu_switch
  .popsection
)");

struct FirstFrame {
  std::uintptr_t registers[7];
  void (*entry)(void*);
  void* return_address;  // Null ends a backtrace.
};

void jump(ucontext_t& context, void (*code)(), void* stack_pointer) {
  context.uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(code);
  context.uc_mcontext.gregs[REG_RSP] = reinterpret_cast<greg_t>(stack_pointer);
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
  sub sp, sp, #176
  stp x19, x20, [sp]; stp x21, x22, [sp, #16]; stp x23, x24, [sp, #32]; stp x25, x26, [sp, #48]
  stp x27, x28, [sp, #64]; stp d8, d9, [sp, #80]; stp d10, d11, [sp, #96]; stp d12, d13, [sp, #112]
  stp d14, d15, [sp, #128]; stp x29, x30, [sp, #144]; str x30, [sp, #160]
  mov x19, x0
  mov x3, x1
  mov x1, sp
  mov sp, x2
  blr x3
  mov sp, x0
  mov x0, x19
cuspid_cpu_resume:
  ldp x19, x20, [sp]; ldp x21, x22, [sp, #16]; ldp x23, x24, [sp, #32]; ldp x25, x26, [sp, #48]
  ldp x27, x28, [sp, #64]; ldp d8, d9, [sp, #80]; ldp d10, d11, [sp, #96]; ldp d12, d13, [sp, #112]
  ldp d14, d15, [sp, #128]; ldp x29, x30, [sp, #144]; ldr x16, [sp, #160]
  add sp, sp, #176
  ret x16
  .cfi_endproc
  .size cuspid_cpu_switch, . - cuspid_cpu_switch
  .popsection
)");

struct alignas(16) FirstFrame {
  std::uintptr_t registers[20];
  void (*entry)(void*);
};

void jump(ucontext_t& context, void (*code)(), void* stack_pointer) {
  context.uc_mcontext.pc = reinterpret_cast<std::uintptr_t>(code);
  context.uc_mcontext.sp = reinterpret_cast<std::uintptr_t>(stack_pointer);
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
  entry_ = entry;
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
  suspend(context, [](void*, void* place) {
    entered->host_ = place;
    return entered->start();
  });
#if defined(__SANITIZE_ADDRESS__)
  __sanitizer_start_switch_fiber(&sanitizer_fiber_, host_bottom, host_size);
  __sanitizer_finish_switch_fiber(host_frames, nullptr, nullptr);
#elif defined(__SANITIZE_THREAD__)
  __tsan_switch_to_fiber(host_fiber, 0);
#endif
}

void* FiberStack::start() const { return new (top_ - sizeof(FirstFrame)) FirstFrame{.entry = entry_}; }

void FiberStack::leave_from_signal(ucontext_t& interrupted) const {
  jump(interrupted, cuspid_cpu_resume, host_);
}

void FiberStack::forget_frames() {
#if defined(__SANITIZE_ADDRESS__)
  __asan_unpoison_memory_region(region_.begin(), region_.size());
#elif defined(__SANITIZE_THREAD__)
  if (void* old = std::exchange(sanitizer_fiber_, __tsan_create_fiber(0))) __tsan_destroy_fiber(old);
#endif
}

}  // namespace cuspid::cpu
