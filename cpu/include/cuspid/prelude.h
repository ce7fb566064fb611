#pragma once

// What every program has without including anything.
// These headers must be valid as C++14 with the extensions that GCC and Clang share.

#define __CUSPID_INLINE __attribute__((always_inline)) inline

#include <cuspid/cast_types.h>  // The host's headers may be rewritten to use it.

#if defined(__CUSPID_HOST_PROGRAM)
#include <cuspid/host_program.h>
#define __CUSPID_STANDARD(...)
#define __CUSPID_DEVICE __cuspid_device  // It tells the device's variables from the host's.
#else
#define __CUDACC_RTC__ 1
#define __CUSPID_STANDARD(...) __VA_ARGS__  // What the standard library would define.
#define __CUSPID_DEVICE
#define NULL 0
#endif

#define __CUDACC__ 1
#define __CUSPID_CPU__ 1
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#if !defined(CUDART_VERSION)
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#endif

// The checks see what a kernel does, and must not see how these headers do it. Wherever such a function asks
// for its return address, those between it and the user's code are __CUSPID_INLINE.
#if !defined(__CUSPID_CHECKS)
#define __CUSPID_UNSEEN
#elif defined(__clang__)
#define __CUSPID_UNSEEN __attribute__((noinline, disable_sanitizer_instrumentation))
#else
#define __CUSPID_UNSEEN __attribute__((noipa, no_sanitize_thread))
#endif
#if defined(__clang__)
#define __CUSPID_NEVER_MERGED __attribute__((nomerge, convergent))
#else
#define __CUSPID_NEVER_MERGED  // Flags see to it.
#endif

// The rewriter looks for these four words.
#if defined(__clang__)
#define __global__ __global__ __attribute__((used, noinline))
#define __CUSPID_NEVER_YIELDS __attribute__((no_sanitize("coverage")))
#elif defined(__CUSPID_CHECKS)  // GCC reports no access that a call makes to pass or return a struct.
#define __global__ __global__ __attribute__((used, noipa, flatten))
#define __CUSPID_NEVER_YIELDS __attribute__((no_sanitize_coverage))
#else
#define __global__ __global__ __attribute__((used, noipa))
#define __CUSPID_NEVER_YIELDS __attribute__((no_sanitize_coverage))
#endif
#define __shared__ __shared__
#define __launch_bounds__ __launch_bounds__
#define __noinline__ __noinline__

#define __host__
#define __device__ __CUSPID_DEVICE
#define __constant__ __CUSPID_DEVICE
#define __managed__ __CUSPID_DEVICE
#define __grid_constant__
#define __cudart_builtin__
#define __maxnreg__(count)
#define __forceinline__ inline
#define __inline_hint__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __cluster_dims__(...) _Pragma("GCC error \"the CPU device has no clusters; this kernel needs a GPU\"")
#if !defined(__clang__)
#define __builtin_assume(condition) static_cast<void>(0)
#endif

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

namespace __cuspid {
/// No macro can tell, as one preprocessed text may be compiled in both ways.
__CUSPID_INLINE bool is_optimized() {
  int known = 0;
  return __builtin_constant_p(known);
}
}  // namespace __cuspid

// clang-format off
#include <abi/cuspid_abi.h>
#include <cuspid/sanitizer_data.h>
#include <cuspid/casts.h>
#if !defined(__CUSPID_REAL_RUNTIME)
#include <cuspid/vectors.h>
#endif
#include <cuspid/kernel.h>
#include <cuspid/checks.h>
#include <cuspid/call_outs.h>
#include <cuspid/subscripts.h>
#include <cuspid/library.h>
#include <cuspid/shifts.h>
#include <cuspid/intrinsics.h>
#include <cuspid/math.h>
#include <cuspid/simd.h>
#include <cuspid/atomics.h>
#include <cuspid/synchronization.h>
#include <cuspid/cccl.h>
// clang-format on

#if defined(__CUSPID_HOST_PROGRAM)
#include <cuspid/host_calls.h>
#else
// Device code that sees these takes itself for host code.
#undef __GNUC__
#undef __clang__
#undef __linux__
#undef __x86_64__
#undef __aarch64__
#endif
