#pragma once

#include <cuda.h>

#include <span>
#include <string>

#include "common/text.hpp"

namespace cuspid::cpu::driver {

/// Ends an entry point with a status. The caller reads the detail through cuspidCpuErrorDetail.
struct Failure {
  CUresult status;
  std::string detail;
};

template <class... Parts>
[[noreturn, gnu::cold]] void fail(CUresult status, const Parts&... parts) {
  throw Failure{status, text_of(parts...)};
}

/// Fails with CUDA_ERROR_INVALID_VALUE unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail(CUDA_ERROR_INVALID_VALUE, parts...);
}

[[noreturn]] inline void unsupported(const char* feature) {
  fail(CUDA_ERROR_NOT_SUPPORTED, "the CPU device does not support ", feature);
}

/// What a caller's pointer points at.
template <class T>
T& at(T* pointer) {
  require(pointer != nullptr, "a pointer argument is null");
  return *pointer;
}

/// A caller's array, which may be null if it is empty.
template <class T>
std::span<T> items(T* first, std::size_t count) {
  return {count > 0 ? &at(first) : nullptr, count};
}

/// Writes a result that the caller need not ask for.
template <class T, class Value>
void store_if_asked(T* pointer, const Value& value) {
  if (pointer != nullptr) *pointer = value;
}

}  // namespace cuspid::cpu::driver
