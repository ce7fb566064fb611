#pragma once

// Takes the place of the PTX below libcu++'s atomics.

#include <cuda/std/__atomic/order.h>
#include <cuda/std/__atomic/scopes.h>
#include <cuda/std/type_traits>

#if defined(_CCCL_BEGIN_NAMESPACE_CUDA_STD)
_CCCL_BEGIN_NAMESPACE_CUDA_STD
#else
_LIBCUDACXX_BEGIN_NAMESPACE_STD
#endif

template <class _Scope>
constexpr bool __is_for_block =
    is_same<_Scope, __thread_scope_block_tag>::value || is_same<_Scope, __thread_scope_thread_tag>::value;

template <class _Scope>
void __atomic_thread_fence_cuda(int __order, _Scope) {
  if (__order != __ATOMIC_RELAXED) __cuspid::fence(__is_for_block<_Scope>);
}

inline void __atomic_signal_fence_cuda(int) { __atomic_signal_fence(__ATOMIC_SEQ_CST); }

template <class _Scope, class _Tp, class _Change>
__CUSPID_INLINE remove_cv_t<_Tp> __atomic_change(_Tp* __address, int __order, unsigned __traits,
                                                 _Change __change) {
  if (__order >= __ATOMIC_RELEASE && __traits != __cuspid::loads) __cuspid::fence(__is_for_block<_Scope>);
  auto* const __object = const_cast<remove_cv_t<_Tp>*>(__address);
  if (__is_for_block<_Scope>) __traits |= __cuspid::atomic_for_block;
  return __cuspid::result_of_atomic(__object, __cuspid::atomic_update(__object, __traits, __change));
}

template <class _Tp, class _Scope>
__CUSPID_INLINE remove_cv_t<_Tp> __atomic_load_n_cuda(_Tp* __address, int __order, _Scope) {
  return __atomic_change<_Scope>(__address, __order, __cuspid::loads, __cuspid::Keep());
}

#define __CUSPID_STD_ATOMIC(name, traits, Change)                                                   \
  template <class _Tp, class _Up, class _Scope>                                                     \
  __CUSPID_INLINE remove_cv_t<_Tp> __atomic_##name##_cuda(_Tp* __address, _Up __value, int __order, \
                                                          _Scope) {                                 \
    return __atomic_change<_Scope>(                                                                 \
        __address, __order, __cuspid::traits,                                                       \
        __cuspid::Change<remove_cv_t<_Tp>>{static_cast<remove_cv_t<_Tp>>(__value)});                \
  }

#define __CUSPID_STD_ATOMIC_SUM(name, sign)                                                         \
  template <class _Tp, class _Up, class _Scope>                                                     \
  __CUSPID_INLINE remove_cv_t<_Tp> __atomic_##name##_cuda(_Tp* __address, _Up __value, int __order, \
                                                          _Scope) {                                 \
    return __atomic_change<_Scope>(__address, __order, __cuspid::counts,                            \
                                   __cuspid::Step<_Up>{_Up(sign __value)});                         \
  }

__CUSPID_STD_ATOMIC(store_n, stores, Exchange)
__CUSPID_STD_ATOMIC(exchange_n, stores, Exchange)
__CUSPID_STD_ATOMIC(fetch_and, updates, And)
__CUSPID_STD_ATOMIC(fetch_or, updates, Or)
__CUSPID_STD_ATOMIC(fetch_xor, counts, Xor)
__CUSPID_STD_ATOMIC(fetch_min, updates, Least)
__CUSPID_STD_ATOMIC(fetch_max, updates, Most)
__CUSPID_STD_ATOMIC_SUM(fetch_add, +)
__CUSPID_STD_ATOMIC_SUM(fetch_sub, -)

/// It compares bits, not values.
template <class _Tp, class _Up, class _Scope>
__CUSPID_INLINE bool __atomic_compare_exchange_cuda(_Tp* __address, _Up* __expected, _Up __value, bool,
                                                    int __order, int, _Scope) {
  using _Bits = conditional_t<
      sizeof(_Up) == 1, unsigned char,
      conditional_t<sizeof(_Up) == 2, unsigned short,
                    conditional_t<sizeof(_Up) == 4, unsigned,
                                  conditional_t<sizeof(_Up) == 8, unsigned long, __uint128_t>>>>;
  const auto __wanted = __builtin_bit_cast(_Bits, *__expected);
  const _Bits __old =
      __atomic_change<_Scope>(reinterpret_cast<volatile _Bits*>(__address), __order, __cuspid::updates,
                              __cuspid::Swap<_Bits>{__wanted, __builtin_bit_cast(_Bits, __value)});
  if (__old != __wanted) *__expected = __builtin_bit_cast(_Up, __old);
  return __old == __wanted;
}

#if defined(_CCCL_END_NAMESPACE_CUDA_STD)
_CCCL_END_NAMESPACE_CUDA_STD
#else
_LIBCUDACXX_END_NAMESPACE_STD
#endif
