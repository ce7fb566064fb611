#pragma once

// With checks, the host compiler instruments a program as for ThreadSanitizer, and these take that library's
// place. They are hidden, so a real one in the process does not meet them.

#if defined(__CUSPID_CHECKS)

// Initializers of variables run outside any kernel. The empty statement keeps the compiler from looking the
// thread's state up twice.
#define __CUSPID_CHECK(function, ...)                                              \
  ({                                                                               \
    const __cuspid::State* __state = &__cuspid_state;                              \
    __asm__("" : "+r"(__state));                                                   \
    if (__state->checks) __state->checks->function(__state->block, ##__VA_ARGS__); \
  })

// clang-format off
#define __CUSPID_CALL_OUT                                                                              \
  extern "C" __attribute__((used, visibility("hidden"), section(".text.call_outs"), no_sanitize("undefined"))) \
  __CUSPID_UNSEEN __CUSPID_NEVER_YIELDS
#define __CUSPID_CALLER __builtin_return_address(0)

__CUSPID_CALL_OUT void __cuspid_read(void* address, size_t log_size) { __CUSPID_CHECK(read[log_size], address, __CUSPID_CALLER); }
__CUSPID_CALL_OUT void __cuspid_write(void* address, size_t log_size) { __CUSPID_CHECK(write[log_size], address, __CUSPID_CALLER); }
__CUSPID_CALL_OUT void __cuspid_access(void* address, size_t size, int how) { __CUSPID_CHECK(access, address, size, how & 1, how & 2, __CUSPID_CALLER); }

// Each name sets an argument of those three and jumps there. As functions, they would take longer to compile
// than most kernels.
__asm__(
#if defined(__aarch64__)
  ".macro __cuspid_second n\n mov w1, \\n\n .endm\n .macro __cuspid_third n\n mov w2, \\n\n .endm\n"
  ".macro __cuspid_jump to\n b \\to\n .endm\n"
#else
  ".macro __cuspid_second n\n mov $\\n, %esi\n .endm\n .macro __cuspid_third n\n mov $\\n, %edx\n .endm\n"
  ".macro __cuspid_jump to\n jmp \\to\n .endm\n"
#endif
  R"(
  .pushsection .text.call_outs, "ax"
  .balign 4
  .macro __cuspid_name name
    .globl __tsan_\name
    .hidden __tsan_\name
    __tsan_\name:
  .endm
  .macro __cuspid_rare name, size, how
    __cuspid_name \name\size
    __cuspid_second \size
    __cuspid_third \how
    __cuspid_jump __cuspid_access
  .endm
  .macro __cuspid_accesses verb, how, volatile_how, size, log_size
    __cuspid_name \verb\size
    __cuspid_second \log_size
    __cuspid_jump __cuspid_\verb
    __cuspid_rare unaligned_\verb, \size, \how
    __cuspid_rare volatile_\verb, \size, \volatile_how
    __cuspid_rare unaligned_volatile_\verb, \size, \volatile_how
  .endm
  .macro __cuspid_sizes verb, how, volatile_how, of_virtual_table
    __cuspid_accesses \verb, \how, \volatile_how, 1, 0
    __cuspid_accesses \verb, \how, \volatile_how, 2, 1
    __cuspid_accesses \verb, \how, \volatile_how, 4, 2
    __cuspid_name \of_virtual_table
    __cuspid_accesses \verb, \how, \volatile_how, 8, 3
    __cuspid_accesses \verb, \how, \volatile_how, 16, 4
    __cuspid_name \verb\()_range
    __cuspid_third \how
    __cuspid_jump __cuspid_access
  .endm
  __cuspid_sizes read, 0, 2, vptr_read
  __cuspid_sizes write, 1, 3, vptr_update
  __cuspid_name init
  ret
  .popsection
)");

// The linker sends the C library's three here. Newer Clangs use the other names.
extern "C" void* __real_memmove(void*, const void*, size_t);
extern "C" void* __real_memset(void*, int, size_t);
__CUSPID_CALL_OUT void* __wrap_memmove(void* to, const void* from, size_t size) {
  if (from == nullptr) __CUSPID_CHECK(access, from, size, false, false, __CUSPID_CALLER);
  __CUSPID_CHECK(copy, to, from, size, __CUSPID_CALLER);
  return __real_memmove(to, from, size);
}
__CUSPID_CALL_OUT void* __wrap_memset(void* to, int byte, size_t size) {
  __CUSPID_CHECK(copy, to, nullptr, size, __CUSPID_CALLER);
  return __real_memset(to, byte, size);
}
__asm__(".set __tsan_memcpy, __wrap_memmove\n .set __tsan_memmove, __wrap_memmove\n .set __tsan_memset, __wrap_memset\n"
        ".globl __wrap_memcpy\n .hidden __wrap_memcpy\n .set __wrap_memcpy, __wrap_memmove");
// clang-format on

#else
#define __CUSPID_CHECK(...) void()
#endif
