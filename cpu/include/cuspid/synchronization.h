#pragma once

// Barriers, and what the lanes of a warp do together.

namespace __cuspid {

inline unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
inline unsigned lane() { return thread_rank() % warpSize; }

/// `number` tells the barriers of the source apart, also those on one line.
__CUSPID_UNSEEN __CUSPID_NEVER_MERGED inline unsigned barrier(bool vote, unsigned number) {
#if defined(__CUSPID_CHECKS)
  __CUSPID_CHECK(meet, false, vote, number, __builtin_frame_address(0));
#else
  __CUSPID_CALL(barrier, vote);
#endif
  return __cuspid_state.votes;
}

__CUSPID_UNSEEN __CUSPID_NEVER_MERGED inline void grid_barrier() {
#if defined(__CUSPID_CHECKS)
  __CUSPID_CHECK(meet, true, false, 0, __builtin_frame_address(0));
#else
  __CUSPID_CALL(grid_barrier);
#endif
}

__CUSPID_UNSEEN inline unsigned long long exchange(WarpOperation operation, unsigned mask,
                                                   unsigned long long bits, unsigned operand) {
  return __CUSPID_CALL(warp, operation, mask, bits, operand);
}

template <class T>
unsigned long long in_warp(WarpOperation operation, unsigned mask, const T& value, unsigned operand = 0) {
  static_assert(sizeof(T) <= 8, "a warp exchanges values of at most 8 bytes");
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  return exchange(operation, mask, bits, operand);
}

template <class T>
T shuffle(unsigned mask, T value, unsigned source) {
  const unsigned long long bits = in_warp(WarpOperation::shuffle, mask, value, source);
  __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof(T));
  return value;
}

// The source of a shuffle in a warp that is cut into parts of `width` lanes.
inline unsigned first_lane(int width) { return lane() & -width; }
inline unsigned lane_at(int index, int width) { return first_lane(width) + (index & (width - 1)); }
inline unsigned lane_below(unsigned delta, int width) {
  return lane() - (lane() % width >= delta % 32 ? delta % 32 : 0);
}
inline unsigned lane_unless_beyond(unsigned source, int width) {
  return source < first_lane(width) + width ? source : lane();
}

template <class T, class Combine>
T reduce_lanes(unsigned mask, T value, Combine combine) {
  mask = in_warp(WarpOperation::ballot, mask, true);
  T result = shuffle(mask, value, __builtin_ctz(mask));
  for (unsigned rest = mask; (rest &= rest - 1) != 0;)
    result = combine(result, shuffle(mask, value, __builtin_ctz(rest)));
  return result;
}

}  // namespace __cuspid

// The rewriter numbers each call.
template <unsigned number = 0>
__CUSPID_INLINE void __syncthreads() {
  __cuspid::barrier(false, number);
}
template <unsigned number = 0>
__CUSPID_INLINE int __syncthreads_count(int vote) {
  return __cuspid::barrier(vote != 0, number);
}
template <unsigned number = 0>
__CUSPID_INLINE int __syncthreads_or(int vote) {
  return __cuspid::barrier(vote != 0, number) != 0;
}
template <unsigned number = 0>
__CUSPID_INLINE int __syncthreads_and(int vote) {
  return __cuspid::barrier(vote == 0, number) == 0;
}

inline void __syncwarp(unsigned mask = ~0U) { __cuspid::in_warp(__cuspid::WarpOperation::sync, mask, 0); }

extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start;  // The linker's name for the start.

/// The lanes that get to the same place before any of them goes on.
__attribute__((noinline)) __CUSPID_NEVER_MERGED inline unsigned __activemask() {
  const size_t place = reinterpret_cast<size_t>(__builtin_return_address(0));
  return __cuspid::in_warp(__cuspid::WarpOperation::converge, ~0U, 0,
                           place - reinterpret_cast<size_t>(&__ehdr_start));
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return __cuspid::in_warp(__cuspid::WarpOperation::ballot, mask, vote);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
inline int __uni_sync(unsigned mask, int vote) { return __all_sync(mask, vote) || !__any_sync(mask, vote); }

// clang-format off
#define __CUSPID_SHUFFLES(T)                                                                      \
  inline T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {                \
    return __cuspid::shuffle(mask, value, __cuspid::lane_at(source, width));                      \
  }                                                                                               \
  inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {         \
    return __cuspid::shuffle(mask, value, __cuspid::lane_below(delta, width));                    \
  }                                                                                               \
  inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {       \
    return __cuspid::shuffle(mask, value, __cuspid::lane_unless_beyond(__cuspid::lane() + delta % 32, width)); \
  }                                                                                               \
  inline T __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {              \
    return __cuspid::shuffle(mask, value, __cuspid::lane_unless_beyond(__cuspid::lane() ^ (bits & 31), width)); \
  }

#define __CUSPID_WARP_FUNCTIONS(T)                                             \
  __CUSPID_SHUFFLES(T)                                                         \
  inline unsigned __match_any_sync(unsigned mask, T value) {                   \
    return __cuspid::in_warp(__cuspid::WarpOperation::match, mask, value);     \
  }                                                                            \
  __CUSPID_INLINE unsigned __match_all_sync(unsigned mask, T value, int* all_equal) {   \
    const unsigned equal = __match_any_sync(mask, value);                      \
    *all_equal = equal == __ballot_sync(mask, true);                           \
    return *all_equal ? equal : 0;                                             \
  }

#define __CUSPID_REDUCE(name, T, result)                                       \
  inline T __reduce_##name##_sync(unsigned mask, T value) {                    \
    return __cuspid::reduce_lanes(mask, value, [](T x, T y) { return result; }); \
  }

__CUSPID_WARP_FUNCTIONS(int) __CUSPID_WARP_FUNCTIONS(unsigned)
__CUSPID_WARP_FUNCTIONS(long) __CUSPID_WARP_FUNCTIONS(unsigned long)
__CUSPID_WARP_FUNCTIONS(long long) __CUSPID_WARP_FUNCTIONS(unsigned long long)
__CUSPID_WARP_FUNCTIONS(float) __CUSPID_WARP_FUNCTIONS(double)
__CUSPID_REDUCE(add, int, x + y) __CUSPID_REDUCE(min, int, min(x, y)) __CUSPID_REDUCE(max, int, max(x, y))
__CUSPID_REDUCE(add, unsigned, x + y) __CUSPID_REDUCE(min, unsigned, min(x, y)) __CUSPID_REDUCE(max, unsigned, max(x, y))
__CUSPID_REDUCE(and, unsigned, x & y) __CUSPID_REDUCE(or, unsigned, x | y) __CUSPID_REDUCE(xor, unsigned, x ^ y)
    // clang-format on
