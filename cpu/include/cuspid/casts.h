#pragma once

// A GPU converts to an integer of 32 or 64 bits, which saturates, and a narrower type gets its low bits. NaN
// gives 0 from 32 bits to 32, and else just the highest bit. Conversions are often implicit, so they are
// replaced in what the compiler makes: in Clang's IR, or for GCC by macros of the assembler.
//
// That can cost speed, so a source is compiled a second, careful time only if its first object file has:
// - with Clang, any conversion;
// - with GCC, one from double to 32 bits beside one from float, as it may have dropped a widening;
// - with GCC on x86-64, one to an unsigned type, as the instructions do not tell signed from unsigned.
// GCC's -fsanitize=float-cast-overflow checks each value first, and its handler knows the types. It leaves a
// note in a register, and the careful compile keeps each conversion right behind its own check.
//
// Neither way reaches a conversion that the compiler folds, so the rewriter puts the types of
// cuspid/cast_types.h around those. It finds casts by their look, and implicit conversions from the warnings
// of -Wfloat-conversion.
// - GCC checks nothing outside a function, so there every conversion is rewritten. A source in which it
//   folds a constant that does not fit is compiled once more, without optimisation, and with its functions
//   rewritten too. A constant that is still folded is a fault where the results differ.
// - Clang leaves no trace of what it folds. So every cast is rewritten, and each implicit conversion gets
//   a guard.

#if defined(__clang__)
#define __CUSPID_KEEPING_CAST(...) __VA_ARGS__
#else

#include <cuspid/cast_macros.h>

namespace __cuspid {

#if defined(__x86_64__)
typedef float FourFloats __attribute__((vector_size(16)));

register unsigned long long result_for_nan __asm__("xmm12");
/// The latest values that did not fit an unsigned type. Each stays until it is checked again.
register FourFloats unsigned_misfits __asm__("xmm14");
register FourFloats cast_scratch __asm__("xmm13"), cast_operand __asm__("xmm15");
#else
register unsigned long long result_for_nan __asm__("x15");
#endif

[[noreturn]] __CUSPID_UNSEEN inline void fail_for_constant(const CastCheck& check, double value);
[[noreturn]] __CUSPID_UNSEEN inline void fail_for_wide_cast(const CastCheck& check);

__CUSPID_UNSEEN __CUSPID_NEVER_YIELDS static void note_misfit(const CastCheck& check, unsigned long long bits,
                                                              const char* next_in_log) {
  const unsigned from_bits = check.from->log_bits * 2 + check.from->is_signed,
                 to_bits = 1 << check.to->log_bits;
  result_for_nan = to_bits >= 64 ? 1ULL << 63 : from_bits >= 64 ? 1ULL << 31 : 0;
  if (from_bits > 64 || to_bits > 64) fail_for_wide_cast(check);
  const double x = from_bits == 64 ? __builtin_bit_cast(double, bits)
                                   : __builtin_bit_cast(float, static_cast<unsigned>(bits));
  // GCC folds a constant to the nearest value of the type itself, and NaN to 0.
  const bool folds_alike =
      x != x ? to_bits < 32 || result_for_nan == 0 : to_bits >= 32 || (x < 0 && !check.to->is_signed);
  if (next_in_log != nullptr && *next_in_log == 0 && !folds_alike) fail_for_constant(check, x);
#if defined(__x86_64__)
  // The compiler makes large numbers of 64 bits with a signed conversion, which is right.
  if (check.to->is_signed || (to_bits == 64 && !(x < 0))) return;
  const FourFloats earlier = unsigned_misfits;
  unsigned_misfits = FourFloats{static_cast<float>(x), earlier[0], earlier[1], earlier[2]};
#endif
}

}  // namespace __cuspid

/// Under this name it is inlined, and so can tell whether the value is a constant.
extern "C" __inline__ __attribute__((always_inline)) void __builtin___ubsan_handle_float_cast_overflow(
    void* check, void* value) {
  const auto bits = reinterpret_cast<unsigned long long>(value);
  const char* next = nullptr;
  if (!__cuspid::is_optimized()) {
    __asm__ volatile("__cuspid_log 0;" __CUSPID_NEXT_IN_CAST_LOG : "=r"(next));
  } else if (__builtin_constant_p(bits + 1)) {  // GCC takes no pointer for a constant.
    __asm__ volatile("__cuspid_log 0; __cuspid_log 0");
  }
  __cuspid::note_misfit(*static_cast<__cuspid::CastCheck*>(check), bits, next);
}

#if defined(__x86_64__)
/// Around what may let another thread run between a check and its conversion.
#define __CUSPID_KEEPING_CAST(...)                              \
  const auto kept_result = __cuspid::result_for_nan;            \
  const __cuspid::FourFloats kept = __cuspid::unsigned_misfits; \
  __VA_ARGS__;                                                  \
  __cuspid::result_for_nan = kept_result, __cuspid::unsigned_misfits = kept
#else
#define __CUSPID_KEEPING_CAST(...)                   \
  const auto kept_result = __cuspid::result_for_nan; \
  __VA_ARGS__;                                       \
  __cuspid::result_for_nan = kept_result
#endif
#endif
