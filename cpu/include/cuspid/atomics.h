#pragma once

// Every atomic is sequentially consistent here, in every scope. Only the checks know the difference.

namespace __cuspid {

__CUSPID_UNSEEN inline void fence(bool is_for_block) {
  poll();
  __CUSPID_CHECK(fence, is_for_block);
  is_for_block ? __atomic_signal_fence(__ATOMIC_SEQ_CST) : __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

constexpr unsigned loads = atomic_needs_value, stores = atomic_stores, updates = loads | stores,
                   counts = updates | atomic_counts;

__CUSPID_INLINE void begin_atomic(const void* address, size_t size, unsigned traits, const void* code) {
  poll();
  if (reinterpret_cast<size_t>(address) % size != 0)
    fail(Failure::misaligned, "an atomic operation on %p needs an alignment of %zu bytes", address, size);
  if (is_optimized()) traits |= atomic_may_be_ignored;
  __CUSPID_CHECK(begin_atomic, address, size, traits, code);
}

#if defined(__CUSPID_CHECKS)
/// Tells the checks that the thread looks at an atomic's result. It is called pure, so that the compiler
/// drops it if not.
template <class T>
__attribute__((pure)) __CUSPID_UNSEEN T used_result(const void* address, T result) {
  __CUSPID_CHECK(use_atomic, address, __builtin_return_address(0));
  __asm__("" : "+m"(result));
  return result;
}

template <class T>
__CUSPID_INLINE T result_of_atomic(const void* address, T result) {
  return is_optimized() ? used_result(address, result) : result;  // Unoptimised code drops no call.
}

/// Where the source plainly uses the result, the rewriter makes it `atomicAdd(UsedAtomic() = address, 1)`.
struct UsedAtomic {
  const volatile void* address;

  template <class T>
  __CUSPID_UNSEEN __CUSPID_NEVER_YIELDS T* operator=(T* pointer) {
    address = pointer;
    return pointer;
  }
  template <class T>
  __CUSPID_INLINE T&& operator=(T&& other) {  // For a source's own overloads.
    return static_cast<T&&>(other);
  }
  __CUSPID_UNSEEN __CUSPID_NEVER_YIELDS ~UsedAtomic() {
    if (address != nullptr)
      __CUSPID_CHECK(use_atomic, const_cast<const void*>(address), __builtin_return_address(0));
  }
};
#else
template <class T>
__CUSPID_INLINE T result_of_atomic(const void*, T result) {
  return result;
}
#endif

template <class T, class Change>
__CUSPID_UNSEEN T atomic_update(T* address, unsigned traits, Change change) {
  begin_atomic(address, sizeof(T), traits, __builtin_return_address(0));
  T old, changed;
  __atomic_load(address, &old, __ATOMIC_SEQ_CST);
  do {
    changed = change(old);
  } while (traits & stores &&
           !__atomic_compare_exchange(address, &old, &changed, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  __CUSPID_CHECK(end_atomic);
  return old;
}

/// The commonest, which needs no loop.
template <class T>
__CUSPID_UNSEEN T atomic_add(T* address, unsigned traits, T value) {
  begin_atomic(address, sizeof(T), traits, __builtin_return_address(0));
  const T old = __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST);
  __CUSPID_CHECK(end_atomic);
  return old;
}

// clang-format off
#define __CUSPID_CHANGE(Name, ...) \
  template <class T> struct Name { T value; __CUSPID_INLINE T operator()(T old) const { return __VA_ARGS__; } };
__CUSPID_CHANGE(Plus, old + value) __CUSPID_CHANGE(Exchange, value)
__CUSPID_CHANGE(And, old & value) __CUSPID_CHANGE(Or, old | value) __CUSPID_CHANGE(Xor, old ^ value)
__CUSPID_CHANGE(Least, value < old ? value : old) __CUSPID_CHANGE(Most, value > old ? value : old)
__CUSPID_CHANGE(Increment, old >= value ? 0 : old + 1) __CUSPID_CHANGE(Decrement, old == 0 || old > value ? value : old - 1)
__CUSPID_CHANGE(PlusPair, {old.x + value.x, old.y + value.y})
struct Keep { template <class T> __CUSPID_INLINE T operator()(T old) const { return old; } };
template <class By> struct Step { By value; template <class T> __CUSPID_INLINE T operator()(T old) const { return old + value; } };
template <class T> struct Swap { T expected, value; __CUSPID_INLINE T operator()(T old) const { return old == expected ? value : old; } };

}  // namespace __cuspid

inline void __threadfence() { __cuspid::fence(false); }
inline void __threadfence_system() { __cuspid::fence(false); }
inline void __threadfence_block() { __cuspid::fence(true); }

#define __CUSPID_IN_SCOPE(name, T, parameters, function, traits, ...) \
  __CUSPID_INLINE T name parameters { return __cuspid::result_of_atomic(address, __cuspid::function(address, traits, __VA_ARGS__)); }

#define __CUSPID_EACH_SCOPE(name, T, parameters, function, traits, ...)                                             \
  __CUSPID_IN_SCOPE(name, T, parameters, function, __cuspid::traits, __VA_ARGS__)                                   \
  __CUSPID_IN_SCOPE(name##_block, T, parameters, function, __cuspid::traits | __cuspid::atomic_for_block, __VA_ARGS__) \
  __CUSPID_IN_SCOPE(name##_system, T, parameters, function, __cuspid::traits, __VA_ARGS__)

#define __CUSPID_ATOMIC(name, T, traits, Change) \
  __CUSPID_EACH_SCOPE(name, T, (T* address, T value), atomic_update, traits, __cuspid::Change<T>{value})

#define __CUSPID_ATOMIC_CAS(T) \
  __CUSPID_EACH_SCOPE(atomicCAS, T, (T* address, T expected, T value), atomic_update, updates, __cuspid::Swap<T>{expected, value})

#define __CUSPID_BIT_AND_ORDER_ATOMICS(T)         \
  __CUSPID_ATOMIC(atomicAnd, T, updates, And)     \
  __CUSPID_ATOMIC(atomicOr, T, updates, Or)       \
  __CUSPID_ATOMIC(atomicXor, T, counts, Xor)      \
  __CUSPID_ATOMIC(atomicMin, T, updates, Least)   \
  __CUSPID_ATOMIC(atomicMax, T, updates, Most)

#define __CUSPID_INTEGER_ATOMICS(T)                                                    \
  __CUSPID_EACH_SCOPE(atomicAdd, T, (T* address, T value), atomic_add, counts, value)  \
  __CUSPID_ATOMIC(atomicExch, T, stores, Exchange)                                     \
  __CUSPID_ATOMIC_CAS(T)                                                               \
  __CUSPID_BIT_AND_ORDER_ATOMICS(T)

__CUSPID_INTEGER_ATOMICS(int)
__CUSPID_INTEGER_ATOMICS(unsigned)
__CUSPID_INTEGER_ATOMICS(unsigned long long)
__CUSPID_BIT_AND_ORDER_ATOMICS(long long)
__CUSPID_ATOMIC_CAS(unsigned short)
__CUSPID_EACH_SCOPE(atomicSub, int, (int* address, int value), atomic_add, counts, -value)
__CUSPID_EACH_SCOPE(atomicSub, unsigned, (unsigned* address, unsigned value), atomic_add, counts, -value)
__CUSPID_ATOMIC(atomicInc, unsigned, counts, Increment)
__CUSPID_ATOMIC(atomicDec, unsigned, counts, Decrement)
__CUSPID_ATOMIC(atomicExch, float, stores, Exchange)
__CUSPID_ATOMIC(atomicAdd, float, counts, Plus)
__CUSPID_ATOMIC(atomicAdd, double, counts, Plus)
__CUSPID_ATOMIC(atomicAdd, float2, counts, PlusPair)

/// As on a GPU, each element is atomic and the whole is not.
__CUSPID_INLINE float4 atomicAdd(float4* address, float4 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y), atomicAdd(&address->z, value.z), atomicAdd(&address->w, value.w)};
}
// clang-format on
