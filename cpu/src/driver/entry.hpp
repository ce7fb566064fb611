#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <type_traits>

#include "driver/failure.hpp"

namespace cuspid::cpu::driver {

/// Whether the running entry point was looked up with the per-thread default stream in force.
bool null_stream_is_per_thread();

/// Calls a user's function without the driver's mutex. As on a GPU, it may not call the driver.
void call_back(CUhostFn function, void* data);

/// Runs an entry point's body under the driver's mutex and turns its Failure into a status.
CUresult enter(const char* name, bool per_thread, CUresult (*body)(const void*),
               const void* closure) noexcept;

/// A row of the table that cuGetProcAddress searches.
struct EntryRow {
  template <class Pointer>
  EntryRow(const char* name, int version, Pointer legacy, Pointer per_thread) {
    add(name, version, reinterpret_cast<void*>(legacy), reinterpret_cast<void*>(per_thread));
  }

 private:
  static void add(const char* name, int version, void* legacy, void* per_thread);
};

template <const char* Name, auto Body, bool PerThread, class... Parameters>
CUresult checked_entry(Parameters... arguments) {
  const auto call = [&] {
    if constexpr (std::is_void_v<decltype(Body(arguments...))>) {
      Body(arguments...);
      return CUDA_SUCCESS;
    } else {
      return Body(arguments...);
    }
  };
  return enter(
      Name, PerThread, [](const void* closure) { return (*static_cast<decltype(call)*>(closure))(); }, &call);
}

}  // namespace cuspid::cpu::driver

#define CPU_DETAIL_ENTRY(Result, text, version, body, Pointer, ...)                                   \
  static Result body(__VA_ARGS__);                                                                    \
  static constexpr char body##_name[] = text;                                                         \
  static const EntryRow body##_row(text, version, Pointer{&checked_entry<body##_name, &body, false>}, \
                                   Pointer{&checked_entry<body##_name, &body, true>});                \
  static Result body(__VA_ARGS__)

/// Defines the entry point with the signature that cudaTypedefs.h gives `name` at `version`. Later code in
/// the file can call its body as `name_vVERSION`. A name needs every signature from its oldest here onwards.
#define CPU_ENTRY(name, version, ...) \
  CPU_DETAIL_ENTRY(void, #name, version, name##_v##version, PFN_##name##_v##version, __VA_ARGS__)

/// The same for a body that returns its status, since "not ready" is too common to throw.
#define CPU_QUERY(name, version, ...) \
  CPU_DETAIL_ENTRY(CUresult, #name, version, name##_v##version, PFN_##name##_v##version, __VA_ARGS__)
