#pragma once

// A GPU saturates where a plain conversion to an integer is out of range. So do AArch64, and Clang when
// asked. With GCC on x86-64, the assembler puts a routine in the place of each such instruction. That does
// not tell signed from unsigned, but -fsanitize=float-cast-overflow checks the value first, and its handler
// knows.

#if defined(__x86_64__) && !defined(__clang__)

namespace __cuspid {

typedef float FourFloats __attribute__((vector_size(16)));

/// The latest values that did not fit an unsigned type. Each stays until it is checked again.
register FourFloats unsigned_misfits __asm__("xmm14");
register FourFloats cast_scratch __asm__("xmm13"), cast_operand __asm__("xmm15");

}  // namespace __cuspid

// The compiler counts on every other register, the flags and the 128 bytes below the stack. A check begins
// with ucomis, whose macro must not call itself; comis gives the same flags.
__asm__(R"(
  .pushsection .text.call_outs, "ax"
  .Lcuspid_zero: .double 0
  .Lcuspid_most_unsigned: .double 4294967295
  .Lcuspid_too_large_l: .double 2147483648
  .Lcuspid_too_large_q: .double 9223372036854775808

  .macro __cuspid_routine real, size, result, nan, unsigned_nan
  .Lcuspid_convert_\real\size:
    pushfq
    push %rax
    cvtsd2ss %xmm15, %xmm13
    pshufd $0, %xmm13, %xmm13
    pcmpeqd %xmm14, %xmm13
    pmovmskb %xmm13, %eax
    test %eax, %eax
    jnz 1f
    mov $\nan, %rax
    comisd .Lcuspid_too_large_\size(%rip), %xmm15
    jp 2f
    cvttsd2si %xmm15, \result
    jb 2f
    not \result
    jmp 2f
  1:mov $\unsigned_nan, %eax
    comisd %xmm15, %xmm15
    jp 2f
    maxsd .Lcuspid_zero(%rip), %xmm15
    minsd .Lcuspid_most_unsigned(%rip), %xmm15
    cvttsd2si %xmm15, %rax
  2:movq %rax, %xmm15
    pop %rax
    popfq
    ret
  .endm
  __cuspid_routine s, l, %eax, 0, 0
  __cuspid_routine d, l, %eax, 0x80000000, 0x80000000
  __cuspid_routine s, q, %rax, 0x8000000000000000, 0
  __cuspid_routine d, q, %rax, 0x8000000000000000, 0x80000000
  .popsection

  .macro __cuspid_convert load, routine, store, from, to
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
  __cuspid_replace ucomiss, __cuspid_compare, movss, comiss, 0
  __cuspid_replace ucomisd, __cuspid_compare, cvtsd2ss, comisd, 0
)");

extern "C" __CUSPID_UNSEEN __CUSPID_NEVER_YIELDS void __ubsan_handle_float_cast_overflow(void* data,
                                                                                         void* value) {
  const auto& check = *static_cast<__cuspid::CastCheck*>(data);
  const unsigned from_bits = check.from->log_bits * 2 + check.from->is_signed,
                 to_bits = 1 << check.to->log_bits;
  if (check.to->is_signed || from_bits > 64 || to_bits > 64) return;
  const auto bits = reinterpret_cast<unsigned long long>(value);
  const float x = from_bits == 64 ? static_cast<float>(__builtin_bit_cast(double, bits))
                                  : __builtin_bit_cast(float, static_cast<unsigned>(bits));
  if (to_bits == 64 && !(x < 0)) return;  // The compiler makes these of a signed conversion, which is right.
  const __cuspid::FourFloats earlier = __cuspid::unsigned_misfits;
  __cuspid::unsigned_misfits = __cuspid::FourFloats{x, earlier[0], earlier[1], earlier[2]};
}

/// Around what may let another thread run between a check and its conversion.
#define __CUSPID_KEEPING_CAST(...)                              \
  const __cuspid::FourFloats kept = __cuspid::unsigned_misfits; \
  __VA_ARGS__;                                                  \
  __cuspid::unsigned_misfits = kept

#else
#define __CUSPID_KEEPING_CAST(...) __VA_ARGS__
#endif
