#pragma once

// Macros of the assembler that replace GCC's conversions to integers; see cuspid/casts.h.

// The log has a 0 for each check, a 1 for each conversion, and a 0 at its end. Unoptimised code is in the
// order of the source, so there a 0 behind a check means that the compiler has folded its conversion.
__asm__(R"(
  .macro __cuspid_log byte, subsection=0
    .pushsection .rodata.cuspid_cast_log, \subsection, "a"
    .byte \byte
    7770:
    .popsection
  .endm
  __cuspid_log 0, 1
)");

#if defined(__x86_64__)

#define __CUSPID_NEXT_IN_CAST_LOG "lea 7770b(%%rip), %0"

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
    __cuspid_log 1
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

#define __CUSPID_NEXT_IN_CAST_LOG "adrp %0, 7770b; add %0, %0, :lo12:7770b"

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
    __cuspid_log 1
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
