#pragma once

#include_next <cuda/std/__cccl/builtin.h>

// CCCL counts on what NVRTC has built in.
#include <cuda/std/__cccl/version.h>
#include <driver_types.h>

#define __NV_BUILTIN_INITIALIZER_LIST 1

// NVRTC does not look into templates that are never used.
namespace cub {
template <class Stream>
cudaError_t SyncStream(Stream);
}
#if CCCL_MAJOR_VERSION < 3
namespace std {
template <class>
struct is_pointer;
}
#endif

// GCC 14 has it, but cannot mangle a signature that uses it.
#undef _CCCL_BUILTIN_REMOVE_REFERENCE_T
#if !__has_builtin(__is_convertible_to)
#undef _CCCL_BUILTIN_IS_CONVERTIBLE_TO
#endif
#if !__has_builtin(__is_nothrow_destructible)
#undef _CCCL_BUILTIN_IS_NOTHROW_DESTRUCTIBLE
#endif
#if !__has_builtin(__is_trivially_destructible)
#undef _CCCL_BUILTIN_IS_TRIVIALLY_DESTRUCTIBLE
#define __is_trivially_destructible(T) (::cuda::std::is_destructible<T>::value && __has_trivial_destructor(T))
#endif
