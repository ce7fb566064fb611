#pragma once

// Device math, from the host's C library. The fast variants are as exact as the others here.

// clang-format off
#define __CUSPID_FROM_LIBM(Result, FloatResult, name)                          \
  extern "C" Result name(double) noexcept;                                     \
  extern "C" FloatResult name##f(float) noexcept;                              \
  __CUSPID_STANDARD(inline FloatResult name(float x) { return name##f(x); })
#define __CUSPID_UNARY(name) __CUSPID_FROM_LIBM(double, float, name)

#define __CUSPID_BINARY(name)                                                  \
  extern "C" double name(double, double) noexcept;                             \
  extern "C" float name##f(float, float) noexcept;                             \
  __CUSPID_STANDARD(inline float name(float x, float y) { return name##f(x, y); })

#define __CUSPID_WITH(name, Second, FloatSecond)                               \
  extern "C" double name(double, Second) noexcept;                             \
  extern "C" float name##f(float, FloatSecond) noexcept;                       \
  __CUSPID_STANDARD(inline float name(float x, FloatSecond y) { return name##f(x, y); })

/// Defines a function that the C library lacks.
#define __CUSPID_DERIVED(name, value)                                          \
  inline double name(double x) { return value; }                               \
  inline float name##f(float x) { return name(static_cast<double>(x)); }       \
  inline float name(float x) { return name##f(x); }

namespace __cuspid {
constexpr double pi = 3.14159265358979323846;
constexpr double sqrt2 = 1.41421356237309504880;
}

__CUSPID_UNARY(acos) __CUSPID_UNARY(acosh) __CUSPID_UNARY(asin) __CUSPID_UNARY(asinh) __CUSPID_UNARY(atan)
__CUSPID_UNARY(atanh) __CUSPID_UNARY(cbrt) __CUSPID_UNARY(ceil) __CUSPID_UNARY(cos) __CUSPID_UNARY(cosh)
__CUSPID_UNARY(erf) __CUSPID_UNARY(erfc) __CUSPID_UNARY(exp) __CUSPID_UNARY(exp10) __CUSPID_UNARY(exp2)
__CUSPID_UNARY(expm1) __CUSPID_UNARY(fabs) __CUSPID_UNARY(floor) __CUSPID_UNARY(j0) __CUSPID_UNARY(j1)
__CUSPID_UNARY(lgamma) __CUSPID_UNARY(log) __CUSPID_UNARY(log10) __CUSPID_UNARY(log1p) __CUSPID_UNARY(log2)
__CUSPID_UNARY(logb) __CUSPID_UNARY(nearbyint) __CUSPID_UNARY(rint) __CUSPID_UNARY(round) __CUSPID_UNARY(sin)
__CUSPID_UNARY(sinh) __CUSPID_UNARY(sqrt) __CUSPID_UNARY(tan) __CUSPID_UNARY(tanh) __CUSPID_UNARY(tgamma)
__CUSPID_UNARY(trunc) __CUSPID_UNARY(y0) __CUSPID_UNARY(y1)
__CUSPID_FROM_LIBM(int, int, ilogb)
__CUSPID_BINARY(atan2) __CUSPID_BINARY(copysign) __CUSPID_BINARY(fdim)
__CUSPID_BINARY(fmod) __CUSPID_BINARY(hypot) __CUSPID_BINARY(nextafter)
__CUSPID_BINARY(pow) __CUSPID_BINARY(remainder)
#define __CUSPID_PICK(name, T, is_first)                                       \
  extern "C" inline T name(T x, T y) noexcept { return y != y || (is_first) ? x : y; }
#define __CUSPID_PICKS(name, is_first)                                         \
  __CUSPID_PICK(name, double, is_first) __CUSPID_PICK(name##f, float, is_first) \
  __CUSPID_STANDARD(inline float name(float x, float y) { return name##f(x, y); })
// Unlike the host's, these take -0 to be less than +0.
__CUSPID_PICKS(fmin, x < y || (x == y && __builtin_signbit(x)))
__CUSPID_PICKS(fmax, x > y || (x == y && __builtin_signbit(y)))
__CUSPID_WITH(frexp, int*, int*) __CUSPID_WITH(ldexp, int, int) __CUSPID_WITH(modf, double*, float*)
__CUSPID_WITH(scalbn, int, int) __CUSPID_WITH(scalbln, long, long)
    // clang-format on

    extern "C" {
  double fma(double, double, double) noexcept;
  float fmaf(float, float, float) noexcept;
  double remquo(double, double, int*) noexcept;
  float remquof(float, float, int*) noexcept;
  void sincos(double, double*, double*) noexcept;
  void sincosf(float, float*, float*) noexcept;
  double jn(int, double) noexcept;
  float jnf(int, float) noexcept;
  double yn(int, double) noexcept;
  float ynf(int, float) noexcept;
  double nan(const char*) noexcept;
  float nanf(const char*) noexcept;
  int abs(int) noexcept;
  long labs(long) noexcept;
  long long llabs(long long) noexcept;
}

// The checks do not see what the C library stores, so these do the storing. They are only ever inlined, which
// Clang does only if they call the library by its other names.
// clang-format off
#if defined(__CUSPID_CHECKS)
#define __CUSPID_STORING(name, other_name, T, Part, parameters, ...)                                   \
  extern "C" T __cuspid_##name parameters noexcept __asm__(other_name);                                \
  extern "C" { extern inline __attribute__((gnu_inline, always_inline)) T name parameters noexcept {   \
    Part own;                                                                                          \
    const T result = __cuspid_##name(__VA_ARGS__, &own);                                               \
    return *part = own, result;                                                                        \
  } }
#define __CUSPID_STORING_ALL(T, f, width)                                                              \
  __CUSPID_STORING(frexp##f, "frexp" width, T, int, (T x, int* part), x)                               \
  __CUSPID_STORING(modf##f, "modf" width, T, T, (T x, T* part), x)                                     \
  __CUSPID_STORING(remquo##f, "remquo" width, T, int, (T x, T y, int* part), x, y)                     \
  extern "C" { extern inline __attribute__((gnu_inline, always_inline)) void sincos##f(T x, T* sine, T* cosine) noexcept { \
    *sine = sin##f(x), *cosine = cos##f(x);                                                            \
  } }
__CUSPID_STORING_ALL(double, , "f64") __CUSPID_STORING_ALL(float, f, "f32")
#endif

inline double pow(double x, int n) { return pow(x, static_cast<double>(n)); }
// clang-format on
inline float pow(float x, int n) { return pow(static_cast<double>(x), n); }
inline double copysign(float x, double sign) { return copysign(static_cast<double>(x), sign); }
inline double copysign(double x, float sign) { return copysign(x, static_cast<double>(sign)); }
__CUSPID_STANDARD(inline float fma(float x, float y, float z) { return fmaf(x, y, z); })
__CUSPID_STANDARD(inline float remquo(float x, float y, int* quotient) { return remquof(x, y, quotient); })
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
__CUSPID_STANDARD(inline long abs(long x) { return labs(x); })
__CUSPID_STANDARD(inline long long abs(long long x) { return llabs(x); })
__CUSPID_STANDARD(inline float abs(float x) { return fabsf(x); })
__CUSPID_STANDARD(inline double abs(double x) { return fabs(x); })

namespace __cuspid {

/// sin(pi (x + quarter_turns / 2)), which is exact at the multiples of a half.
inline double sine_of_turns(double x, int quarter_turns) {
  int quadrant = 0;
  const double angle = pi * remquo(x, 0.5, &quadrant);
  quadrant += quarter_turns;
  const double value = quadrant & 1 ? cos(angle) : sin(angle);
  if (value == 0) return quarter_turns == 0 ? copysign(0.0, x) : 0.0;
  return quadrant & 2 ? -value : value;
}

/// exp(x x) erfc(x); where the first would overflow, by the asymptotic series.
inline double scaled_erfc(double x) {
  if (x < -27) return __builtin_inf();
  if (x < 25) return exp(x * x) * (1 + fma(x, x, -x * x)) * erfc(x);
  double sum = 1;
  for (int k = 15; k > 0; k -= 2) sum = 1 - sum * k / (2 * x * x);
  return sum / sqrt(pi) / x;
}

/// For `y` within a half of 0.
inline double inverse_erf_near_zero(double y) {
  double x = y;
  for (int i = 0; i < 5; ++i) x -= (erf(x) - y) * exp(x * x) * sqrt(pi) / 2;
  return x;
}

/// Newton's method on log erfc, which is concave, so that it converges from any start on the right.
inline double inverse_erfc(double y) {
  if (!(y > 0 && y < 2)) return y == 0 ? __builtin_inf() : y == 2 ? -__builtin_inf() : __builtin_nan("");
  if (fabs(1 - y) < 0.5) return inverse_erf_near_zero(1 - y);
  if (y > 1) return -inverse_erfc(2 - y);
  double x = sqrt(-log(y));
  for (int i = 0; i < 8; ++i) x += (log(scaled_erfc(x)) - x * x - log(y)) * scaled_erfc(x) * sqrt(pi) / 2;
  return x;
}

inline double inverse_erf(double y) {
  return fabs(y) < 0.5 ? inverse_erf_near_zero(y) : copysign(inverse_erfc(1 - fabs(y)), y);
}

/// It does not overflow, so that its reciprocal is right too.
template <class T>
long double length(int count, const T* x) {
  long double result = 0;
  for (int i = 0; i < count; ++i) result = __builtin_hypotl(result, x[i]);
  return result;
}

inline long double length(double x, double y, double z = 0, double w = 0) {
  const double all[] = {x, y, z, w};
  return length(4, all);
}

}  // namespace __cuspid

__CUSPID_DERIVED(rsqrt, 1 / sqrt(x))
__CUSPID_DERIVED(rcbrt, 1 / cbrt(x))
__CUSPID_DERIVED(sinpi, __cuspid::sine_of_turns(x, 0))
__CUSPID_DERIVED(cospi, __cuspid::sine_of_turns(x, 1))
__CUSPID_DERIVED(erfinv, __cuspid::inverse_erf(x))
__CUSPID_DERIVED(erfcinv, __cuspid::inverse_erfc(x))
__CUSPID_DERIVED(erfcx, __cuspid::scaled_erfc(x))
__CUSPID_DERIVED(normcdf, erfc(-x / __cuspid::sqrt2) / 2)
__CUSPID_DERIVED(normcdfinv, 0 - __cuspid::sqrt2 * __cuspid::inverse_erfc(2 * x))

inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float* sine, float* cosine) { *sine = sinpif(x), *cosine = cospif(x); }
inline double rhypot(double x, double y) { return 1 / __cuspid::length(x, y); }
inline float rhypotf(float x, float y) { return rhypot(x, y); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
inline double rnorm3d(double x, double y, double z) { return 1 / __cuspid::length(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return rnorm3d(x, y, z); }
inline double norm4d(double x, double y, double z, double w) { return hypot(hypot(x, y), hypot(z, w)); }
inline float norm4df(float x, float y, float z, float w) { return norm4d(x, y, z, w); }
inline double rnorm4d(double x, double y, double z, double w) { return 1 / __cuspid::length(x, y, z, w); }
inline float rnorm4df(float x, float y, float z, float w) { return rnorm4d(x, y, z, w); }
inline double norm(int count, const double* x) { return __cuspid::length(count, x); }
inline float normf(int count, const float* x) { return __cuspid::length(count, x); }
inline double rnorm(int count, const double* x) { return 1 / __cuspid::length(count, x); }
inline float rnormf(int count, const float* x) { return 1 / __cuspid::length(count, x); }
inline float fdividef(float x, float y) { return x / y; }

// clang-format off
#define __CUSPID_CLASSIFY(name)                                  \
  __CUSPID_STANDARD(inline int name(float x) { return __builtin_##name(x) != 0; })  \
  __CUSPID_STANDARD(inline int name(double x) { return __builtin_##name(x) != 0; })
#define __CUSPID_MIN_MAX(prefix, T, U)                                                  \
  inline auto prefix##min(T x, U y) -> decltype(x + y) { return y < x ? y : x; }        \
  inline auto prefix##max(T x, U y) -> decltype(x + y) { return x < y ? y : x; }
#define __CUSPID_INTEGER_MIN_MAX(T)                                                     \
  __CUSPID_MIN_MAX(, T, T) __CUSPID_MIN_MAX(, unsigned T, unsigned T)                   \
  __CUSPID_MIN_MAX(, T, unsigned T) __CUSPID_MIN_MAX(, unsigned T, T)
#define __CUSPID_FLOAT_MIN_MAX(Result, T, U)                                            \
  inline Result min(T x, U y) { return fmin(Result(x), Result(y)); }                    \
  inline Result max(T x, U y) { return fmax(Result(x), Result(y)); }

__CUSPID_CLASSIFY(isnan) __CUSPID_CLASSIFY(isinf) __CUSPID_CLASSIFY(isfinite) __CUSPID_CLASSIFY(signbit)
__CUSPID_INTEGER_MIN_MAX(int) __CUSPID_INTEGER_MIN_MAX(long) __CUSPID_INTEGER_MIN_MAX(long long)
__CUSPID_MIN_MAX(u, unsigned, unsigned) __CUSPID_MIN_MAX(ll, long long, long long)
__CUSPID_MIN_MAX(ull, unsigned long long, unsigned long long)
__CUSPID_FLOAT_MIN_MAX(float, float, float) __CUSPID_FLOAT_MIN_MAX(double, double, double)
__CUSPID_FLOAT_MIN_MAX(double, float, double) __CUSPID_FLOAT_MIN_MAX(double, double, float)
    // clang-format on

    inline float __expf(float x) {
  return expf(x);
}
inline float __exp10f(float x) { return exp10f(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __log10f(float x) { return log10f(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __tanf(float x) { return tanf(x); }
inline float __tanhf(float x) { return tanhf(x); }
inline float __powf(float x, float y) { return powf(x, y); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
inline void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }

#include <cuspid/rounding.h>

// Unlike the host's, these saturate.
// clang-format off
#define __CUSPID_TO_INTEGER(Integer, name, round)                                                                \
  extern "C" inline Integer name(double x) noexcept { return __double2ll_rz(round(x)); }                         \
  extern "C" inline Integer name##f(float x) noexcept { return __float2ll_rz(round(x)); }                        \
  __CUSPID_STANDARD(inline Integer name(float x) { return name##f(x); })
__CUSPID_TO_INTEGER(long, lrint, rint) __CUSPID_TO_INTEGER(long long, llrint, rint)
__CUSPID_TO_INTEGER(long, lround, round) __CUSPID_TO_INTEGER(long long, llround, round)
    // clang-format on
