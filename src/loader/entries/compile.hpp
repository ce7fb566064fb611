#pragma once

// The driver's entry points for libraries of code and their kernels.

#include "loader/driver.hpp"

namespace cuspid::detail {

CUSPID_DRIVER_ENTRY(cuKernelGetAttribute, 12000);
CUSPID_DRIVER_ENTRY(cuKernelGetName, 12030);
CUSPID_DRIVER_ENTRY(cuKernelGetParamInfo, 12040);
CUSPID_DRIVER_ENTRY(cuKernelSetAttribute, 12000);
CUSPID_DRIVER_ENTRY(cuLibraryEnumerateKernels, 12040);
CUSPID_DRIVER_ENTRY(cuLibraryGetGlobal, 12000);
CUSPID_DRIVER_ENTRY(cuLibraryGetKernel, 12000);
CUSPID_DRIVER_ENTRY(cuLibraryGetKernelCount, 12040);
CUSPID_DRIVER_ENTRY(cuLibraryGetModule, 12000);
CUSPID_DRIVER_ENTRY(cuLibraryLoadData, 12000);
CUSPID_DRIVER_ENTRY(cuLibraryUnload, 12000);
CUSPID_DRIVER_ENTRY(cuLinkAddData, 6050);
CUSPID_DRIVER_ENTRY(cuLinkComplete, 5050);
CUSPID_DRIVER_ENTRY(cuLinkCreate, 6050);
CUSPID_DRIVER_ENTRY(cuLinkDestroy, 5050);

}  // namespace cuspid::detail
