#pragma once

// The C and C++ cases of the benchmarks. harness.native() calls them by name.

#include <cuda.h>
#include <cudaTypedefs.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>

#include "cuspid/native/symbols.hpp"

namespace cuspid::bench {

/// The handles and numbers that Python gave for a case.
struct Operands {
  const std::uint64_t* values;

  template <class T>
  [[nodiscard]] T get(int index) const {
    return (T)values[index];  // One spelling for pointers and integers.
  }
};

inline void check(CUresult status) {
  if (status != CUDA_SUCCESS) [[unlikely]]
    native::throw_driver_error(status, "a call from C");
}

/// PyEval_SaveThread and PyEval_RestoreThread, for a case that is to pay for them as Python must.
struct Gil {
  void* (*release)();
  void (*retake)(void*);
};
inline const Gil* gil = nullptr;

/// The nanoseconds that `calls` runs of `body` take.
template <class Body>
double repeat(int calls, Body&& body) {
  const auto start = std::chrono::steady_clock::now();
  if (gil == nullptr) {
    for (int i = 0; i < calls; ++i) body();
  } else {
    for (int i = 0; i < calls; ++i) {
      const std::unique_ptr<void, void (*)(void*)> unlocked(gil->release(), gil->retake);
      body();
    }
  }
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

inline double run_case(double (*body)(int, Operands), int calls, const std::uint64_t* values,
                       const Gil* held) {
  gil = held;
  try {
    return body(calls, {values});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return -1;
  }
}

}  // namespace cuspid::bench

/// Declares a local `name_` that points straight at the driver's function.
#define BENCH_DRIVER(name, version) \
  static const auto name##_ =       \
      reinterpret_cast<PFN_##name##_v##version>(::cuspid::native::driver_symbol(#name, version))

/// Defines a case. Its body has `calls` and `operands`, sets up what it needs and returns repeat(calls, ...).
#define BENCH_CASE(name)                                                                        \
  static double name##_body(int calls, ::cuspid::bench::Operands operands);                     \
  extern "C" [[gnu::visibility("default")]] double name(int calls, const std::uint64_t* values, \
                                                        const ::cuspid::bench::Gil* held) {     \
    return ::cuspid::bench::run_case(name##_body, calls, values, held);                         \
  }                                                                                             \
  static double name##_body(int calls, [[maybe_unused]] ::cuspid::bench::Operands operands)
