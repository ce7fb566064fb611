#pragma once

// Every scope is the whole host here, and every atomic is sequentially consistent.

inline void __threadfence() {
  __cuspid::poll();
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
inline void __threadfence_system() { __threadfence(); }
inline void __threadfence_block() {
  __cuspid::poll();
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

namespace __cuspid {

template <class T>
T* atomic_target(T* address) {
  poll();
  if (reinterpret_cast<size_t>(address) % sizeof(T) != 0) {
    fail(Failure::misaligned, "an atomic operation on %p needs an alignment of %zu bytes", address,
         sizeof(T));
  }
  return address;
}

template <class T, class Change>
T atomic_update(T* address, Change change) {
  T old, changed;
  __atomic_load(atomic_target(address), &old, __ATOMIC_SEQ_CST);
  do {
    changed = change(old);
  } while (!__atomic_compare_exchange(address, &old, &changed, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  return old;
}

}  // namespace __cuspid

// clang-format off
#define __CUSPID_EACH_SCOPE(name, T, parameters, result)  \
  inline T name parameters { return result; }             \
  inline T name##_block parameters { return result; }     \
  inline T name##_system parameters { return result; }

#define __CUSPID_NATIVE_ATOMIC(name, T, builtin) \
  __CUSPID_EACH_SCOPE(name, T, (T* address, T value), builtin(__cuspid::atomic_target(address), value, __ATOMIC_SEQ_CST))

#define __CUSPID_ATOMIC(name, T, ...)                                                                       \
  inline T name(T* address, T value) {                                                                      \
    return __cuspid::atomic_update(address, [=](T old) -> T { return __VA_ARGS__; });                       \
  }                                                                                                         \
  inline T name##_block(T* address, T value) { return name(address, value); }                               \
  inline T name##_system(T* address, T value) { return name(address, value); }

#define __CUSPID_ATOMIC_CAS(T) \
  __CUSPID_EACH_SCOPE(atomicCAS, T, (T* address, T expected, T value), __sync_val_compare_and_swap(__cuspid::atomic_target(address), expected, value))

#define __CUSPID_BIT_AND_ORDER_ATOMICS(T)                   \
  __CUSPID_NATIVE_ATOMIC(atomicAnd, T, __atomic_fetch_and)  \
  __CUSPID_NATIVE_ATOMIC(atomicOr, T, __atomic_fetch_or)    \
  __CUSPID_NATIVE_ATOMIC(atomicXor, T, __atomic_fetch_xor)  \
  __CUSPID_ATOMIC(atomicMin, T, value < old ? value : old)  \
  __CUSPID_ATOMIC(atomicMax, T, value > old ? value : old)

#define __CUSPID_INTEGER_ATOMICS(T)                           \
  __CUSPID_NATIVE_ATOMIC(atomicAdd, T, __atomic_fetch_add)    \
  __CUSPID_NATIVE_ATOMIC(atomicExch, T, __atomic_exchange_n)  \
  __CUSPID_ATOMIC_CAS(T)                                      \
  __CUSPID_BIT_AND_ORDER_ATOMICS(T)

__CUSPID_INTEGER_ATOMICS(int)
__CUSPID_INTEGER_ATOMICS(unsigned)
__CUSPID_INTEGER_ATOMICS(unsigned long long)
__CUSPID_BIT_AND_ORDER_ATOMICS(long long)
__CUSPID_ATOMIC_CAS(unsigned short)
__CUSPID_NATIVE_ATOMIC(atomicSub, int, __atomic_fetch_sub)
__CUSPID_NATIVE_ATOMIC(atomicSub, unsigned, __atomic_fetch_sub)
__CUSPID_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
__CUSPID_ATOMIC(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
__CUSPID_ATOMIC(atomicExch, float, value)
__CUSPID_ATOMIC(atomicAdd, float, old + value)
__CUSPID_ATOMIC(atomicAdd, double, old + value)
__CUSPID_ATOMIC(atomicAdd, float2, {old.x + value.x, old.y + value.y})

/// As on a GPU, each element is atomic and the whole is not.
inline float4 atomicAdd(float4* address, float4 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y), atomicAdd(&address->z, value.z), atomicAdd(&address->w, value.w)};
}
// clang-format on
