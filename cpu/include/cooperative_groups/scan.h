#pragma once

#include <cooperative_groups.h>

namespace cooperative_groups {

// clang-format off
template <class T> struct plus { T operator()(T x, T y) const { return x + y; } };
template <class T> struct less { T operator()(T x, T y) const { return y < x ? y : x; } };
template <class T> struct greater { T operator()(T x, T y) const { return x < y ? y : x; } };
template <class T> struct bit_and { T operator()(T x, T y) const { return x & y; } };
template <class T> struct bit_or { T operator()(T x, T y) const { return x | y; } };
template <class T> struct bit_xor { T operator()(T x, T y) const { return x ^ y; } };
// clang-format on

template <class T, class Combine = plus<T>>
T inclusive_scan(const coalesced_group& group, T value, Combine combine = {}) {
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    const T earlier = group.shfl_up(value, delta);
    if (delta <= group.thread_rank()) value = combine(earlier, value);
  }
  return value;
}

template <class T, class Combine = plus<T>>
T exclusive_scan(const coalesced_group& group, T value, Combine combine = {}) {
  const T earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() == 0 ? T() : earlier;
}

}  // namespace cooperative_groups
