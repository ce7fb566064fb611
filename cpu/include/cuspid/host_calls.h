#pragma once

// What the host code of a program needs in order to compile, and what its kernels need of the real libraries.

/// The rewriter puts this after each launch. Only host code may reach it, so it is never defined.
extern "C" void __cuspid_launch(dim3 grid, dim3 block, size_t shared_bytes = 0, const void* stream = nullptr);

extern "C" inline void __assert_fail(const char* condition, const char* file, unsigned line,
                                     const char*) noexcept {
  __cuspid::fail(__cuspid::Failure::assertion, "assertion `%s` failed, at %s:%d", condition, file, line);
}

/// The name of a device variable whose initialiser has faulted. The loader looks for it.
extern "C" {
__attribute__((visibility("default"))) const char* __cuspid_failed_variable = nullptr;
int __cuspid_set_jump(void*) noexcept __asm__("_setjmp") __attribute__((returns_twice));
[[noreturn]] void __cuspid_jump(void*, int) noexcept __asm__("_longjmp");
}

namespace __cuspid {
/// There is no device to call at load, so any call of it ends the initialiser.
__CUSPID_UNSEEN __CUSPID_NEVER_YIELDS inline void initialize(const char* variable, void (*initializer)()) {
  static long long escape[64];
  using Call = void (*)();
  Call runtime[sizeof(Runtime) / sizeof(Call)];
  for (Call& call : runtime) call = [] { __cuspid_jump(escape, 1); };
  __cuspid_state.runtime = reinterpret_cast<const Runtime*>(runtime);
  if (__cuspid_set_jump(escape) == 0) {
    initializer();
  } else {
    __cuspid_failed_variable = variable;
  }
  __cuspid_state.runtime = nullptr;
}

/// For a device variable at load. One that has its value already may be read-only.
__CUSPID_UNSEEN __CUSPID_NEVER_YIELDS inline void copy_changes(const volatile void* to,
                                                               const volatile void* from, size_t size) {
  const auto target = static_cast<volatile char*>(const_cast<volatile void*>(to));
  for (size_t i = 0; i < size; ++i) {
    const char byte = static_cast<const volatile char*>(from)[i];
    if (target[i] != byte) target[i] = byte;
  }
}
}  // namespace __cuspid

/// Host code needs exceptions, so kernels get code to pass them on, though they cannot throw any.
extern "C" __attribute__((visibility("hidden"))) void _Unwind_Resume(void*) { __builtin_trap(); }
#if defined(__clang__)  // It calls these where one would leave a noexcept function.
__asm__(
    ".hidden __cxa_begin_catch, _ZSt9terminatev\n"
    ".set __cxa_begin_catch, _Unwind_Resume\n .set _ZSt9terminatev, _Unwind_Resume");
#endif

#if defined(__CUSPID_REAL_RUNTIME)

// A kernel starts here only when the one before it has ended.
inline void cudaGridDependencySynchronize() {}
inline void cudaTriggerProgrammaticLaunchCompletion() {}

// Thrust's containers include CUB's device-wide algorithms, which name this.
__attribute__((error("the CPU device has no named barriers; this code needs a GPU"))) void
__barrier_sync_count(unsigned, unsigned);

// No texture or surface can be made here, but the other kernels of a program that has some can run.
namespace __cuspid {
[[noreturn]] inline void refuse_texture() {
  fail(Failure::trap, "the CPU device has no textures or surfaces; this kernel needs a GPU");
}
}  // namespace __cuspid

// clang-format off
#define __CUSPID_TEXTURE(name)                                                                        \
  template <class T = void, class... Arguments> T name(Arguments...) { __cuspid::refuse_texture(); }
#define __CUSPID_TEXTURES(kind)                                                                       \
  __CUSPID_TEXTURE(tex##kind) __CUSPID_TEXTURE(tex##kind##Lod) __CUSPID_TEXTURE(tex##kind##Grad)      \
  __CUSPID_TEXTURE(surf##kind##read) __CUSPID_TEXTURE(surf##kind##write)
__CUSPID_TEXTURES(1D) __CUSPID_TEXTURES(2D) __CUSPID_TEXTURES(3D) __CUSPID_TEXTURES(Cubemap)
__CUSPID_TEXTURES(1DLayered) __CUSPID_TEXTURES(2DLayered) __CUSPID_TEXTURES(CubemapLayered)
__CUSPID_TEXTURE(tex1Dfetch) __CUSPID_TEXTURE(tex2Dgather)
// clang-format on

#endif
