#pragma once

#include <cuda.h>

#include <string>

// Everything that differs between NVIDIA's libraries and the CPU device ends here.

namespace cuspid::detail {

/// The library that offers the driver's and NVRTC's entry points on the CPU.
void* cpu_library();

/// What the back end can add to the status that this thread just got, or nothing.
std::string backend_error_detail(CUresult code);

/// Tells the CPU device's checks that memory counts as new once `stream` has got this far.
void mark_unset_on_cpu(void* data, std::size_t size, CUstream stream);

}  // namespace cuspid::detail
