#pragma once

// On a GPU, a shift by the width of the type or more moves every bit out. The rewriter turns `a << b` into
// `a << Shift<>() << b` and `a <<= b` into `a <<= Shift<>() = b`, which bind alike. Types that may have
// operators of their own pass through, and so do enums with `Shift<false>`, for a source that may define
// some. A shift that is too long and does not come here is a fault; see cuspid/checks.h.

namespace __cuspid {

char is_number(long long);
long is_number(...);

template <class T, bool enums_are_numbers, bool = __is_enum(T)>
constexpr bool is_users_type = is_class<T>;
template <class T, bool enums_are_numbers>
constexpr bool is_users_type<T, enums_are_numbers, true> = !enums_are_numbers || sizeof(is_number(T())) > 1;

template <class T, bool enums_are_numbers, bool wanted = true>
using IfUsersType = Only<is_users_type<Plain<T>, enums_are_numbers> == wanted>;

// clang-format off
template <class T, bool enums_are_numbers>
struct Shifted {
  static constexpr unsigned width = 8 * sizeof(T);
  using Wide = decltype(T() + 0ULL);  // Shifting a negative number is no constant expression.
  T value;
  __CUSPID_INLINE constexpr T operator<<(unsigned count) const { return count < width ? static_cast<T>(static_cast<Wide>(value) << count) : 0; }
  __CUSPID_INLINE constexpr T operator>>(unsigned count) const { return count < width ? value >> count : value >> (width - 1) >> 1; }
  template <class N, class = IfUsersType<N, enums_are_numbers>> constexpr auto operator<<(N&& count) const -> decltype(T() << count) { return value << count; }
  template <class N, class = IfUsersType<N, enums_are_numbers>> constexpr auto operator>>(N&& count) const -> decltype(T() >> count) { return value >> count; }
};

template <class N>
struct ShiftCount {
  N count;
  constexpr operator N() const { return count; }
};

template <bool enums_are_numbers = true>
struct Shift {
  template <class N, class = IfUsersType<N, enums_are_numbers, false>> __CUSPID_INLINE constexpr ShiftCount<N> operator=(N count) const { return {count}; }
  template <class N, class = IfUsersType<N, enums_are_numbers>> constexpr N&& operator=(N&& count) const { return static_cast<N&&>(count); }
};

#define __CUSPID_SHIFTS(sign)                                                                                  \
  template <class T, bool enums_are_numbers, class = IfUsersType<T, enums_are_numbers, false>>                                                 \
  __CUSPID_INLINE constexpr Shifted<decltype(+T()), enums_are_numbers> operator sign(T value, Shift<enums_are_numbers>) { return {value}; } \
  template <class T, bool enums_are_numbers, class = IfUsersType<T, enums_are_numbers>>                                                        \
  constexpr T&& operator sign(T&& value, Shift<enums_are_numbers>) { return static_cast<T&&>(value); }                         \
  template <class T, class N, class = IfUsersType<T, false, false>>                                            \
  __CUSPID_INLINE constexpr T& operator sign##=(T& value, ShiftCount<N> by) { return value = value sign Shift<>() sign by.count; }

__CUSPID_SHIFTS(<<)
__CUSPID_SHIFTS(>>)

template <class T> __CUSPID_INLINE constexpr T& as_variable(T&& value) { return static_cast<T&>(value); }
// clang-format on

}  // namespace __cuspid
