#pragma once

#include <cstdint>

#include "cuspid/export.hpp"

// The entry points behind the library, for extensions that call them directly.

namespace cuspid::native {

enum class Backend : std::uint8_t { gpu, cpu };

/// The back end that CUSPID_DEVICE chose; it is read once per process.
CUSPID_API Backend backend();

/// A driver entry point with the signature of CUDA `version` (12040 is 12.4), or null if the driver lacks
/// it. Opens the driver but does not initialise it.
CUSPID_API void* driver_symbol(const char* name, int version, bool per_thread_stream = false);

/// An NVRTC entry point, or null if that NVRTC lacks it.
CUSPID_API void* nvrtc_symbol(const char* name);

/// Throws the Error that stands for the CUresult `code`, which `call` returned.
[[noreturn]] CUSPID_API void throw_driver_error(int code, const char* call);

}  // namespace cuspid::native
