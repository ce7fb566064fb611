#pragma once

// The driver's entry points for sharing OpenGL's buffers and images.

#include "loader/driver.hpp"

namespace cuspid::detail {

// cudaGLTypedefs.h has these two, but needs OpenGL's headers for types that are plain unsigned ints.
using PFN_cuGraphicsGLRegisterBuffer_v3000 = CUresult (*)(CUgraphicsResource*, unsigned buffer,
                                                          unsigned flags);
using PFN_cuGraphicsGLRegisterImage_v3000 = CUresult (*)(CUgraphicsResource*, unsigned image, unsigned target,
                                                         unsigned flags);

CUSPID_DRIVER_ENTRY(cuGraphicsGLRegisterBuffer, 3000);
CUSPID_DRIVER_ENTRY(cuGraphicsGLRegisterImage, 3000);
CUSPID_DRIVER_ENTRY(cuGraphicsMapResources, 3000);
CUSPID_DRIVER_ENTRY(cuGraphicsResourceGetMappedPointer, 3020);
CUSPID_DRIVER_ENTRY(cuGraphicsSubResourceGetMappedArray, 3000);
CUSPID_DRIVER_ENTRY(cuGraphicsUnmapResources, 3000);
CUSPID_DRIVER_ENTRY(cuGraphicsUnregisterResource, 3000);

}  // namespace cuspid::detail
