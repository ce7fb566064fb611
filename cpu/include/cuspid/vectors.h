#pragma once

// clang-format off
#define __CUSPID_VECTOR4(name, T, alignment)         \
  struct alignas(alignment) name { T x, y, z, w; };  \
  constexpr name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }

#define __CUSPID_VECTORS(name, T)                                   \
  struct name##1 { T x; };                                          \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                \
  struct name##3 { T x, y, z; };                                    \
  constexpr name##1 make_##name##1(T x) { return {x}; }             \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }     \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  __CUSPID_VECTOR4(name##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16)

#define __CUSPID_WIDE_VECTORS(name, T)  \
  __CUSPID_VECTORS(name, T)             \
  __CUSPID_VECTOR4(name##4_16a, T, 16)  \
  __CUSPID_VECTOR4(name##4_32a, T, 32)
// clang-format on

__CUSPID_VECTORS(char, signed char)
__CUSPID_VECTORS(uchar, unsigned char)
__CUSPID_VECTORS(short, short)
__CUSPID_VECTORS(ushort, unsigned short)
__CUSPID_VECTORS(int, int)
__CUSPID_VECTORS(uint, unsigned)
__CUSPID_VECTORS(float, float)
__CUSPID_WIDE_VECTORS(long, long)
__CUSPID_WIDE_VECTORS(ulong, unsigned long)
__CUSPID_WIDE_VECTORS(longlong, long long)
__CUSPID_WIDE_VECTORS(ulonglong, unsigned long long)
__CUSPID_WIDE_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 index) : x(index.x), y(index.y), z(index.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
