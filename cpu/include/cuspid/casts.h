#pragma once

// A GPU converts to an integer of 32 or 64 bits, which saturates, and a narrower type gets its low bits. NaN
// gives 0 from 32 bits to 32, and else just the highest bit. Conversions are often implicit, so they are
// replaced in what the compiler makes: in Clang's IR, or for GCC by these macros of the assembler.
//
// That can cost speed, so a source is compiled a second, careful time only if its first object file has:
// - with Clang, any conversion;
// - with GCC, one from double to 32 bits beside one from float, as it may have dropped a widening;
// - with GCC on x86-64, one to an unsigned type, as the instructions do not tell signed from unsigned.
// GCC's -fsanitize=float-cast-overflow checks each value first, and its handler knows the types. It leaves a
// note in a register, and the careful compile keeps each conversion right behind its own check.

#if defined(__clang__)
#define __CUSPID_KEEPING_CAST(...) __VA_ARGS__
#else

namespace __cuspid {

// clang-format off
template <class T, class C = const T, bool = __is_enum(T) || __is_same(C, const char) ||
    __is_same(C, const signed char) || __is_same(C, const unsigned char) || __is_same(C, const short) || __is_same(C, const unsigned short) ||
    __is_same(C, const int) || __is_same(C, const unsigned) || __is_same(C, const long) || __is_same(C, const unsigned long) ||
    __is_same(C, const long long) || __is_same(C, const unsigned long long)>
struct Holder { using type = T; };
template <class T, class C> struct Holder<T, C, true> { using type = C&; };
// clang-format on

/// GCC moves the checks of a whole expression before its first conversion, but none out of a temporary. So
/// the rewriter turns `(T)x` into `(T)(Held<T>)(T)x`.
template <class T>
using Held = typename Holder<T>::type;

#if defined(__x86_64__)
typedef float FourFloats __attribute__((vector_size(16)));

register unsigned long long result_for_nan __asm__("xmm12");
/// The latest values that did not fit an unsigned type. Each stays until it is checked again.
register FourFloats unsigned_misfits __asm__("xmm14");
register FourFloats cast_scratch __asm__("xmm13"), cast_operand __asm__("xmm15");
#else
register unsigned long long result_for_nan __asm__("x15");
#endif

}  // namespace __cuspid

extern "C" __CUSPID_UNSEEN __CUSPID_NEVER_YIELDS void __ubsan_handle_float_cast_overflow(void* data,
                                                                                         void* value) {
  const auto& check = *static_cast<__cuspid::CastCheck*>(data);
  const unsigned from_bits = check.from->log_bits * 2 + check.from->is_signed,
                 to_bits = 1 << check.to->log_bits;
  __cuspid::result_for_nan = to_bits >= 64 ? 1ULL << 63 : from_bits >= 64 ? 1ULL << 31 : 0;
#if defined(__x86_64__)
  if (check.to->is_signed || from_bits > 64 || to_bits > 64) return;
  const auto bits = reinterpret_cast<unsigned long long>(value);
  const float x = from_bits == 64 ? static_cast<float>(__builtin_bit_cast(double, bits))
                                  : __builtin_bit_cast(float, static_cast<unsigned>(bits));
  if (to_bits == 64 && !(x < 0)) return;  // The compiler makes these of a signed conversion, which is right.
  const __cuspid::FourFloats earlier = __cuspid::unsigned_misfits;
  __cuspid::unsigned_misfits = __cuspid::FourFloats{x, earlier[0], earlier[1], earlier[2]};
#endif
}

#if defined(__x86_64__)

/// Around what may let another thread run between a check and its conversion.
#define __CUSPID_KEEPING_CAST(...)                              \
  const auto kept_result = __cuspid::result_for_nan;            \
  const __cuspid::FourFloats kept = __cuspid::unsigned_misfits; \
  __VA_ARGS__;                                                  \
  __cuspid::result_for_nan = kept_result, __cuspid::unsigned_misfits = kept

// The compiler counts on every other register, the flags and the 128 bytes below the stack. A check begins
// with ucomis, whose macro must not call itself; comis gives the same flags.
__asm__(R"(
  .pushsection .text.call_outs, "ax"
  .Lcuspid_zero: .double 0
  .Lcuspid_most_unsigned: .double 4294967295
  .Lcuspid_too_large_l: .double 2147483648
  .Lcuspid_too_large_q: .double 9223372036854775808

  .macro __cuspid_routine real, size, result, nan
  .Lcuspid_convert_\real\size:
    pushfq
    push %rax
    .ifdef .Lcuspid_is_careful
      movq %xmm12, %rax
      comisd %xmm15, %xmm15
      jp 2f
      cvtsd2ss %xmm15, %xmm13
      pshufd $0, %xmm13, %xmm13
      pcmpeqd %xmm14, %xmm13
      pmovmskb %xmm13, %eax
      test %eax, %eax
      jnz 1f
    .endif
    mov $\nan, %rax
    comisd .Lcuspid_too_large_\size(%rip), %xmm15
    jp 2f
    cvttsd2si %xmm15, \result
    jb 2f
    not \result
    jmp 2f
  1:maxsd .Lcuspid_zero(%rip), %xmm15
    minsd .Lcuspid_most_unsigned(%rip), %xmm15
    cvttsd2si %xmm15, %rax
  2:movq %rax, %xmm15
    pop %rax
    popfq
    ret
  .endm
  __cuspid_routine s, l, %eax, 0
  __cuspid_routine d, l, %eax, 0x80000000
  __cuspid_routine s, q, %rax, 0x8000000000000000
  __cuspid_routine d, q, %rax, 0x8000000000000000
  .popsection

  .macro __cuspid_convert load, routine, store, from, to
    .ifc \load, cvtss2sd
      .set __cuspid_converts_floats, 1
    .endif
    \load \from, %xmm15
    lea -128(%rsp), %rsp
    call .Lcuspid_convert_\routine
    lea 128(%rsp), %rsp
    \store %xmm15, \to
  .endm
  .macro __cuspid_forget load, value
    \load \value, %xmm15
    pshufd $0, %xmm15, %xmm15
    pcmpeqd %xmm14, %xmm15
    pandn %xmm14, %xmm15
    movdqa %xmm15, %xmm14
  .endm
  .macro __cuspid_compare load, instruction, unused, first, second
    __cuspid_forget \load, "\first"
    __cuspid_forget \load, \second
    \instruction \first, \second
  .endm

  .macro __cuspid_replace instruction, by, x, y, z
    .macro \instruction a, b, c, d
      .ifb \c
        \by \x, \y, \z, "\a", \b
      .else
        .ifb \d
          \by \x, \y, \z, "\a,\b", \c
        .else
          \by \x, \y, \z, "\a,\b,\c", \d
        .endif
      .endif
    .endm
  .endm
  __cuspid_replace cvttss2sil, __cuspid_convert, cvtss2sd, sl, movd
  __cuspid_replace cvttss2siq, __cuspid_convert, cvtss2sd, sq, movq
  __cuspid_replace cvttsd2sil, __cuspid_convert, movsd, dl, movd
  __cuspid_replace cvttsd2siq, __cuspid_convert, movsd, dq, movq
  .ifdef .Lcuspid_is_careful
    __cuspid_replace ucomiss, __cuspid_compare, movss, comiss, 0
    __cuspid_replace ucomisd, __cuspid_compare, cvtsd2ss, comisd, 0
  .endif
)");

#else

#define __CUSPID_KEEPING_CAST(...)                   \
  const auto kept_result = __cuspid::result_for_nan; \
  __VA_ARGS__;                                       \
  __cuspid::result_for_nan = kept_result

// These instructions saturate, but give 0 for NaN. Each becomes a single branch, since the compiler has
// worked out how far its own branches reach. To use the real instruction, a macro must first remove itself.
__asm__(R"(
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    .set .Lcuspid_bits_w\n, 32
    .set .Lcuspid_bits_s\n, 32
    .set .Lcuspid_bits_x\n, 64
    .set .Lcuspid_bits_d\n, 64
  .endr

  .macro __cuspid_convert instruction, to, from, operands:vararg
    .purgem \instruction
    .if .Lcuspid_bits_\from == 32
      .set __cuspid_converts_floats, 1
    .endif
    b .Lcuspid_convert\@
    .subsection 1
    .Lcuspid_convert\@:
    str x0, [sp, -16]!
    mrs x0, nzcv
    fcmp \from, \from
    b.vs .Lcuspid_nan\@
    msr nzcv, x0
    ldr x0, [sp], 16
    \instruction \operands
    b .Lcuspid_done\@
    .Lcuspid_nan\@:
    msr nzcv, x0
    .ifndef .Lcuspid_is_careful
      mov x15, ((.Lcuspid_bits_\to + .Lcuspid_bits_\from > 64) & 1) << (.Lcuspid_bits_\to - 1)
    .endif
    ldr x0, [sp]
    str x15, [sp]
    ldr \to, [sp], 16
    b .Lcuspid_done\@
    .subsection 0
    .Lcuspid_done\@:
    __cuspid_replace \instruction
  .endm

  .macro __cuspid_replace instruction
    .macro \instruction to, from, scale
      .ifb \scale
        __cuspid_convert \instruction, \to, \from, \to, \from
      .else
        __cuspid_convert \instruction, \to, \from, \to, \from, \scale
      .endif
    .endm
  .endm
  .irp rounding, z, m, p, a, n
    __cuspid_replace fcvt\rounding\()s
    __cuspid_replace fcvt\rounding\()u
  .endr
)");

#endif
#endif
