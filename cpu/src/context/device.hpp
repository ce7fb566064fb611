#pragma once

#include <cuda.h>

namespace cuspid::cpu::driver {

/// Returns `device`, or fails if there is no such device.
CUdevice checked_device(CUdevice device);

/// The same for every device; 0 for a feature that the CPU device lacks.
int device_attribute(CUdevice_attribute attribute);

}  // namespace cuspid::cpu::driver
