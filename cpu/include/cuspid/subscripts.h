#pragma once

// With checks, the rewriter turns `x[i]` into `x[subscript(x, n)(i)]` if `x` is a kernel's parameter `n`.
// That tells which argument an access goes through, which its address cannot where two lie side by side.

#if defined(__CUSPID_CHECKS)

namespace __cuspid {

/// A call, since a branch in the caller would hide that `v[0] = v[0] + x[i]` tests nothing.
__CUSPID_UNSEEN __CUSPID_NEVER_YIELDS inline void note_subscript(const ParameterRange* range, size_t base,
                                                                 size_t offset, size_t size) {
  if (offset >= range->size && base == range->begin)
    __CUSPID_CHECK(leave_range, range - __cuspid_ranges, reinterpret_cast<void*>(base + offset), size);
}

#define __CUSPID_STEPPED_OVER __attribute__((always_inline, artificial)) inline

template <class T>
struct Subscript {
  T* base;
  unsigned parameter;

  __CUSPID_STEPPED_OVER ptrdiff_t operator()(ptrdiff_t index) const {
    note_subscript(__cuspid_ranges + parameter, reinterpret_cast<size_t>(base), index * sizeof(T), sizeof(T));
    return index;
  }
  template <class Real, class = char[__is_same(Real, float) || __is_same(Real, double) ? 1 : -1]>
  void operator()(Real an_index_must_be_an_integer) const = delete;
};

struct OtherSubscript {
  template <class Index>
  __CUSPID_STEPPED_OVER Index operator()(Index index) const {
    return index;
  }
};

template <class T>
__CUSPID_STEPPED_OVER Subscript<T> subscript(T* base, unsigned parameter) {
  return {base, parameter};
}

/// For an object that hides the parameter.
template <class T>
__CUSPID_STEPPED_OVER OtherSubscript subscript(const T&, unsigned) {
  return {};
}

}  // namespace __cuspid

#endif
