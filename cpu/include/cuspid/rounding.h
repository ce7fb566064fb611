#pragma once

// The intrinsics that name a rounding: to nearest (_rn), towards zero (_rz), up (_ru) and down (_rd).

namespace __cuspid {

/// The values are those of <fenv.h>.
#if defined(__x86_64__)
enum Rounding { rn = 0, rd = 0x400, ru = 0x800, rz = 0xC00 };
#else
enum Rounding { rn = 0, ru = 0x400000, rd = 0x800000, rz = 0xC00000 };
#endif

int set_rounding(int rounding) __asm__("fesetround");

/// Keeps the compiler from moving a computation past this point, or doing it itself.
template <class T>
__attribute__((always_inline)) inline T pinned(T value) {
  __asm__ volatile("" : "+m"(value) : : "memory");
  return value;
}

/// The mode belongs to the host thread, so `operation` must not let another fiber run.
template <class Operation, class... Operands>
auto rounded(Rounding rounding, Operation operation, Operands... operands) {
  if (rounding == rn) return operation(operands...);
  const int patience = __cuspid_state.patience;
  __cuspid_state.patience = __INT_MAX__;
  set_rounding(rounding);
  const auto result = pinned(operation(pinned(operands)...));
  set_rounding(rn);
  __cuspid_state.patience = patience;
  return result;
}

/// Saturates, as a GPU does. NaN gives 0, except from or to 64 bits, where it gives the top bit alone.
template <class Integer, class Real>
Integer to_integer(Real x, Rounding rounding) {
  constexpr Integer top_bit = static_cast<Integer>(1ULL << (8 * sizeof(Integer) - 1));
  constexpr Integer lowest = top_bit < 0 ? top_bit : 0, highest = ~lowest;
  if (x != x) return sizeof(Real) == 8 || sizeof(Integer) == 8 ? top_bit : 0;
  x = rounding == rn ? rint(x) : rounding == rz ? trunc(x) : rounding == ru ? ceil(x) : floor(x);
  return x <= static_cast<Real>(lowest)    ? lowest
         : x >= static_cast<Real>(highest) ? highest
                                           : static_cast<Integer>(x);
}

// clang-format off
struct Add { template <class T> T operator()(T x, T y) const { return x + y; } };
struct Subtract { template <class T> T operator()(T x, T y) const { return x - y; } };
struct Multiply { template <class T> T operator()(T x, T y) const { return x * y; } };
struct Divide { template <class T> T operator()(T x, T y) const { return x / y; } };
struct Root { template <class T> T operator()(T x) const { return sqrt(x); } };
struct Fuse { template <class T> T operator()(T x, T y, T z) const { return fma(x, y, z); } };
template <class To> struct Convert { template <class T> To operator()(T x) const { return static_cast<To>(x); } };

}  // namespace __cuspid

#define __CUSPID_EACH_ROUNDING(define, ...) \
  define(rn, __VA_ARGS__) define(rz, __VA_ARGS__) define(ru, __VA_ARGS__) define(rd, __VA_ARGS__)

#define __CUSPID_ROUNDED(r, Operation, ...) { return __cuspid::rounded(__cuspid::r, __cuspid::Operation(), __VA_ARGS__); }

#define __CUSPID_ARITHMETIC(r, T, letter, fused)                                 \
  inline T __##letter##add_##r(T x, T y) __CUSPID_ROUNDED(r, Add, x, y)          \
  inline T __##letter##sub_##r(T x, T y) __CUSPID_ROUNDED(r, Subtract, x, y)     \
  inline T __##letter##mul_##r(T x, T y) __CUSPID_ROUNDED(r, Multiply, x, y)     \
  inline T __##letter##div_##r(T x, T y) __CUSPID_ROUNDED(r, Divide, x, y)       \
  inline T __##letter##rcp_##r(T x) __CUSPID_ROUNDED(r, Divide, T(1), x)         \
  inline T __##letter##sqrt_##r(T x) __CUSPID_ROUNDED(r, Root, x)                \
  inline T __##fused##_##r(T x, T y, T z) __CUSPID_ROUNDED(r, Fuse, x, y, z)

#define __CUSPID_TO_REAL(r, name, From, Real) inline Real __##name##2##Real##_##r(From x) __CUSPID_ROUNDED(r, Convert<Real>, x)

#define __CUSPID_CONVERSIONS(r, name, Integer)                                                                    \
  inline Integer __float2##name##_##r(float x) { return __cuspid::to_integer<Integer>(x, __cuspid::r); }          \
  inline Integer __double2##name##_##r(double x) { return __cuspid::to_integer<Integer>(x, __cuspid::r); }        \
  __CUSPID_TO_REAL(r, name, Integer, float) __CUSPID_TO_REAL(r, name, Integer, double)

__CUSPID_EACH_ROUNDING(__CUSPID_ARITHMETIC, float, f, fmaf)
__CUSPID_EACH_ROUNDING(__CUSPID_ARITHMETIC, double, d, fma)
__CUSPID_EACH_ROUNDING(__CUSPID_CONVERSIONS, int, int)
__CUSPID_EACH_ROUNDING(__CUSPID_CONVERSIONS, uint, unsigned)
__CUSPID_EACH_ROUNDING(__CUSPID_CONVERSIONS, ll, long long)
__CUSPID_EACH_ROUNDING(__CUSPID_CONVERSIONS, ull, unsigned long long)
__CUSPID_EACH_ROUNDING(__CUSPID_TO_REAL, double, double, float)
// clang-format on
