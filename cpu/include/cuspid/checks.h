#pragma once

// Faults that a kernel notices itself.

#define __CUSPID_FAIL(failure, ...) (__CUSPID_CALL(fail, failure, __VA_ARGS__), __builtin_unreachable())

namespace __cuspid {

template <class... Arguments>
[[noreturn]] __CUSPID_UNSEEN void fail(Failure failure, const char* format, Arguments... arguments) {
  __CUSPID_FAIL(failure, format, arguments...);
}

[[noreturn]] __CUSPID_UNSEEN inline void fail_for_constant(const CastCheck& check, double value) {
  __CUSPID_FAIL(Failure::trap,
                "converted the constant %g to %s, which cannot hold it, at %s:%u; C++ leaves that undefined, "
                "and the CPU device gives a GPU's result only with a cast, such as static_cast<T>(x)",
                value, check.to->name, check.place.file, check.place.line);
}

[[noreturn]] __CUSPID_UNSEEN inline void fail_for_wide_cast(const CastCheck& check) {
  __CUSPID_FAIL(
      Failure::trap,
      "converted a %s to %s, which cannot hold it, at %s:%u; C++ leaves that undefined, and the CPU "
      "device gives a GPU's result only for types of at most 64 bits",
      check.from->name, check.to->name, check.place.file, check.place.line);
}

}  // namespace __cuspid

// Every program has these, so they instantiate no template.
#define __CUSPID_HANDLER \
  extern "C" __attribute__((no_sanitize("undefined"))) __CUSPID_UNSEEN __CUSPID_NEVER_YIELDS void

__CUSPID_HANDLER __ubsan_handle_out_of_bounds_abort(void* data, void* index) {
  const auto& check = *static_cast<__cuspid::IndexCheck*>(data);
  const int unused_bits = check.index->is_signed ? 64 - (1 << check.index->log_bits) : 0;
  __CUSPID_FAIL(__cuspid::Failure::bad_address, "index %lld is outside an array of type %s, at %s:%u",
                reinterpret_cast<long long>(index) << unused_bits >> unused_bits, check.array->name,
                check.place.file, check.place.line);
}

__CUSPID_HANDLER __ubsan_handle_type_mismatch_v1_abort(void* data, void* address) {
  const auto& check = *static_cast<__cuspid::AlignmentCheck*>(data);
  __CUSPID_FAIL(__cuspid::Failure::misaligned,
                "accessed %p as %s, which needs an alignment of %u bytes, at %s:%u", address,
                check.type->name, 1U << check.log_alignment, check.place.file, check.place.line);
}

/// CUB lays structs that ask for 32 bytes over storage that has 16, which is all that a GPU needs.
__CUSPID_HANDLER __ubsan_handle_type_mismatch_v1(void* data, void* address) {
  if (reinterpret_cast<size_t>(address) % 16 != 0) __ubsan_handle_type_mismatch_v1_abort(data, address);
}

__CUSPID_HANDLER __ubsan_handle_shift_out_of_bounds_abort(void* data, void*, void* count) {
  const auto& check = *static_cast<__cuspid::ShiftCheck*>(data);
  __CUSPID_FAIL(
      __cuspid::Failure::trap,
      "shifted a value of %u bits by %d, at %s:%u; C++ leaves that undefined, and the CPU device gives "
      "a GPU's result only for a plain shift of integers, such as (x << n)",
      1U << check.value->log_bits, static_cast<int>(reinterpret_cast<size_t>(count)), check.place.file,
      check.place.line);
}

__CUSPID_HANDLER __ubsan_handle_missing_return(void* data) {
  const auto& place = *static_cast<__cuspid::SourcePlace*>(data);
  __CUSPID_FAIL(__cuspid::Failure::trap, "the function at %s:%u ended without returning a value", place.file,
                place.line);
}

[[noreturn]] inline void __trap() { __cuspid::fail(__cuspid::Failure::trap, "called __trap()"); }
[[noreturn]] inline void __brkpt() { __cuspid::fail(__cuspid::Failure::trap, "called __brkpt()"); }
