#pragma once

// What CCCL's headers need, though they take the compiler for NVRTC. The table in compiler/stand_ins.cpp puts
// the functions here in the place of their PTX.

#define CCCL_DISABLE_NVFP8_SUPPORT
#define _CCCL_IMPLICIT_SYSTEM_HEADER_GCC  // Their warnings are not the user's.

namespace __cuspid {

enum class Direction { up, down, butterfly, index };

/// The low bits of `control` are the lane at which to stop, and its second byte cuts the warp into parts.
template <class T>
T bounded_shuffle(Direction direction, T value, bool& is_in_range, unsigned operand, unsigned control,
                  unsigned mask) {
  const int own = lane(), part = control >> 8 & 31, bound = (own & part) | (control & 31 & ~part),
            by = operand % 32;
  const int source = direction == Direction::up          ? own - by
                     : direction == Direction::down      ? own + by
                     : direction == Direction::butterfly ? own ^ by
                                                         : (own & part) | (by & ~part);
  is_in_range = direction == Direction::up ? source >= bound : source <= bound;
  return shuffle(mask, value, is_in_range ? source : own);
}

template <class T>
T bounded_shuffle(Direction direction, T value, unsigned operand, unsigned control, unsigned mask) {
  bool is_in_range;
  return bounded_shuffle(direction, value, is_in_range, operand, control, mask);
}

constexpr unsigned low_bits(unsigned count) { return (1U << Shift<>() << count) - 1; }

}  // namespace __cuspid

#if !defined(__CUSPID_HOST_PROGRAM)
/// NVRTC has it built in, and the headers assert with it in code for a debugger.
[[noreturn]] inline void __assertfail(const char* message, const char* file, unsigned line, const char*,
                                      size_t) {
  __cuspid::fail(__cuspid::Failure::assertion, "assertion `%s` failed, at %s:%u", message, file, line);
}
#endif

// Headers name these in functions that a program may never use.
#define __CUSPID_NEEDS_A_GPU \
  __attribute__((error("the CPU device has no address spaces; this code needs a GPU")))
// clang-format off
__CUSPID_NEEDS_A_GPU unsigned __isGlobal(const void*), __isShared(const void*), __isConstant(const void*),
    __isLocal(const void*), __isGridConstant(const void*), __isClusterShared(const void*);
__CUSPID_NEEDS_A_GPU size_t __cvta_generic_to_shared(const void*), __cvta_generic_to_global(const void*);
__CUSPID_NEEDS_A_GPU void *__cvta_shared_to_generic(size_t), *__cvta_global_to_generic(size_t);
// clang-format on
