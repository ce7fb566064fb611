#pragma once

// What the rewriter puts around casts and initial values; see cuspid/casts.h. Each changes nothing unless `T`
// is an integer.

namespace __cuspid {

// clang-format off
template <class U> constexpr bool is_class = __is_class(U) || __is_union(U);
template <class U> constexpr bool is_class<U&> = is_class<U>;
template <class U> constexpr bool is_real = __is_same(U, float) || __is_same(U, double);
template <bool condition> using Only = char (*)[condition ? 1 : -1];
// clang-format on

/// For where C++ needs a constant. NVIDIA's compiler then cuts a positive number down to an unsigned type.
template <class T, class Real>
constexpr T from_constant(Real x) {
  constexpr unsigned long long top = sizeof(T) == 8 ? 1ULL << 63 : 1ULL << 31;
  if (x != x) return T(sizeof(T) == 8 || sizeof(Real) == 8 ? top : 0);
  if (T(-1) > T(0)) return T(x < 0 ? 0 : x < 2.0 * (1ULL << 63) ? static_cast<unsigned long long>(x) : ~0ULL);
  return T(x >= top ? top - 1 : -x >= top ? -top : static_cast<long long>(x));
}

template <class T, class Real>
__CUSPID_INLINE T from_variable(Real x) {
  return static_cast<T>(x);
}

// clang-format off
template <class T>
struct Converted {
  T value = T();
  Converted() = default;
  template <class U, Only<is_real<U>> = nullptr> __CUSPID_INLINE constexpr Converted(U x) noexcept
      : value(__builtin_is_constant_evaluated() ? from_constant<T>(x) : from_variable<T>(x)) {}
  // A reference would not bind to a bit-field, or to a constant member that has no definition.
  template <class U, Only<!is_real<U> && !is_class<U>> = nullptr, class = decltype((T)*(U*)nullptr)>
  __CUSPID_INLINE constexpr Converted(U x) noexcept : value((T)x) {}
  template <class U, Only<is_class<U>> = nullptr>
  __CUSPID_INLINE constexpr Converted(U&& x, decltype((T)static_cast<U&&>(x))* = nullptr) noexcept : value((T)static_cast<U&&>(x)) {}
  __CUSPID_INLINE constexpr operator T() const noexcept { return value; }
};

template <class T>
struct Converter {
  template <class U, Only<is_real<U>> = nullptr> __CUSPID_INLINE constexpr T operator,(U x) const noexcept { return Converted<T>(x); }
  template <class U, Only<is_class<U>> = nullptr> __CUSPID_INLINE constexpr T operator,(U&& x) const noexcept { return static_cast<U&&>(x); }
};

template <class T, class C = const T, bool = __is_enum(T) || __is_same(C, const char) ||
    __is_same(C, const signed char) || __is_same(C, const unsigned char) || __is_same(C, const short) || __is_same(C, const unsigned short) ||
    __is_same(C, const int) || __is_same(C, const unsigned) || __is_same(C, const long) || __is_same(C, const unsigned long) ||
    __is_same(C, const long long) || __is_same(C, const unsigned long long)>
struct CastTypes { using Held = T; using Unfolded = T; using Initial = void; };
template <class T, class C>
struct CastTypes<T, C, true> { using Held = C&; using Unfolded = Converted<T>; using Initial = Converter<T>; };
// clang-format on

/// GCC moves the checks of a whole expression before its first conversion, but none out of a temporary. So
/// `(T)x` becomes `(T)(Held<T>)(T)x`.
template <class T>
using Held = typename CastTypes<T>::Held;

/// Takes the place of the last `T` there, and moves the conversion into a function.
template <class T>
using Unfolded = typename CastTypes<T>::Unfolded;

/// The same for `T name = x`, which becomes `T name = (Initial<T>(), x)`.
template <class T>
using Initial = typename CastTypes<T>::Initial;

}  // namespace __cuspid
