#pragma once

// What the rewriter puts around casts and other conversions; see cuspid/casts.h. Each changes nothing unless
// `T` is an integer.

namespace __cuspid {

// clang-format off
template <class U> constexpr bool is_class = __is_class(U) || __is_union(U);
template <class U> constexpr bool is_class<U&> = is_class<U>;
template <class U> constexpr bool is_real = __is_same(U, float) || __is_same(U, double) || __is_same(U, long double);
template <bool condition> using Only = char (*)[condition ? 1 : -1];
template <class T, bool = __is_enum(T)> constexpr bool is_unsigned = T(-1) > T(0);
template <class T> constexpr bool is_unsigned<T, true> = is_unsigned<__underlying_type(T)>;
// clang-format on

__CUSPID_INLINE void at_run_time() noexcept {}

/// Clang folds no expression with this, unless it is a constant one by the rules of C++.
__CUSPID_INLINE constexpr void stay_unfolded() noexcept {
#if defined(__clang__)
  if (!__builtin_is_constant_evaluated()) at_run_time();
#endif
}

// clang-format off
/// `(Guard<T>(), x)` is `x`, whose conversion to `T` Clang then folds only if it fits.
template <class T>
struct Guard {
  template <class U, Only<is_real<U>> = nullptr>
  __CUSPID_INLINE constexpr U operator,(U x) const noexcept {
    constexpr U root = U(1ULL << (sizeof(T) * 4 - 1)), half = 2 * root * root;
    if (__builtin_constant_p(x) && !(is_unsigned<T> ? x > -1 && x < 2 * half : x >= -half && x < half)) stay_unfolded();
    return x;
  }
  template <class U, Only<is_class<U>> = nullptr>
  __CUSPID_INLINE constexpr U operator,(U&& x) const { return stay_unfolded(), static_cast<U&&>(x); }
};
// clang-format on

/// It converts only what fits, so it stays a constant expression and needs no help.
template <class T, class Real>
__CUSPID_INLINE constexpr T as_on_a_gpu(Real x) {
  if (sizeof(T) > 8) return T((Guard<T>(), x));  // As at run time.
#if defined(__clang__)
  if (!__builtin_constant_p(x) && !__builtin_is_constant_evaluated()) return T(x);
#endif
  constexpr unsigned long long top = 1ULL << 63, own_top = sizeof(T) == 8 ? top : 1ULL << 31;
  if (x != x) return T(sizeof(T) == 8 || sizeof(Real) == 8 ? own_top : 0);
  if (!is_unsigned<T>) return T(x >= own_top ? own_top - 1 : -x >= own_top ? -own_top : (long long)x);
  // Where C++ needs a constant, NVIDIA's compiler takes the low bits of 64.
  if (x >= Real(2) * (__builtin_is_constant_evaluated() ? top : own_top)) return T(~0ULL);
  return T(x <= 0 ? 0 : x < top ? (long long)x : top + (long long)(x - top));
}

template <class T>
__CUSPID_INLINE constexpr T as_on_a_gpu(long double x) {
  return as_on_a_gpu<T>(double(x));
}

// clang-format off
template <class T>
struct Converted {
  T value = T();
  Converted() = default;
  template <class U, Only<is_real<U>> = nullptr> __CUSPID_INLINE constexpr Converted(U x) noexcept : value(as_on_a_gpu<T>(x)) {}
  // A reference would not bind to a bit-field, or to a constant member that has no definition.
  template <class U, Only<!is_real<U> && !is_class<U>> = nullptr, class = decltype((T)*(U*)nullptr)>
  __CUSPID_INLINE constexpr Converted(U x) noexcept : value((T)x) {}
  template <class U, Only<is_class<U>> = nullptr>
  __CUSPID_INLINE constexpr Converted(U&& x, decltype((T)static_cast<U&&>(x))* = nullptr) noexcept : value((T)static_cast<U&&>(x)) { stay_unfolded(); }
  __CUSPID_INLINE constexpr operator T() const noexcept { return value; }
};

template <class T, class C = const T, bool = __is_enum(T) || __is_same(C, const char) ||
    __is_same(C, const signed char) || __is_same(C, const unsigned char) || __is_same(C, const short) || __is_same(C, const unsigned short) ||
    __is_same(C, const int) || __is_same(C, const unsigned) || __is_same(C, const long) || __is_same(C, const unsigned long) ||
    __is_same(C, const long long) || __is_same(C, const unsigned long long) || __is_same(C, const __int128_t) || __is_same(C, const __uint128_t)>
struct CastTypes { using Held = T; using Unfolded = T; };
template <class T, class C>
struct CastTypes<T, C, true> { using Held = C&; using Unfolded = Converted<T>; };
// clang-format on

/// GCC moves the checks of a whole expression before its first conversion, but none out of a temporary. So
/// `(T)x` becomes `(T)(Held<T>)(T)x`.
template <class T>
using Held = typename CastTypes<T>::Held;

/// `(T)(Unfolded<T>)x` moves the conversion into a function.
template <class T>
using Unfolded = typename CastTypes<T>::Unfolded;

// clang-format off
template <class T> T&& some() noexcept;
template <class T> void take_implicitly(T) noexcept;

template <class U, bool converts_to_classes>
struct ToInteger {
  U x;
  template <class T, Only<converts_to_classes || !is_class<T>> = nullptr, class = decltype(take_implicitly<T>(some<U>()))>
  __CUSPID_INLINE constexpr operator T() && { return converted<T>(0); }
  template <class T, Only<is_real<U> && !__is_same(Unfolded<T>, T)> = nullptr>
  __CUSPID_INLINE constexpr T converted(int) { return as_on_a_gpu<T>(x); }
  template <class T>
  __CUSPID_INLINE constexpr T converted(long) { return static_cast<U&&>(x); }
};

/// `Implicit<>{} = x` moves into a function whichever conversion the place of `x` calls for.
template <bool converts_to_classes>
struct Implicit {
  template <class U, Only<!is_class<U>> = nullptr>
  __CUSPID_INLINE constexpr ToInteger<U, converts_to_classes> operator=(U x) const noexcept { return {x}; }
  template <class U, Only<is_class<U>> = nullptr>
  __CUSPID_INLINE constexpr ToInteger<U&&, converts_to_classes> operator=(U&& x) const noexcept { return {static_cast<U&&>(x)}; }
};

__attribute__((unavailable("outside a function, the CPU device needs a cast for this conversion to an integer")))
Implicit<true> needs_a_cast();
// clang-format on

}  // namespace __cuspid
