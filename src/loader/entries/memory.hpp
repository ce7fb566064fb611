#pragma once

// The driver's entry points for memory.

#include "loader/driver.hpp"

namespace cuspid::detail {

CUSPID_DRIVER_ENTRY(cuDeviceGetMemPool, 11020);
CUSPID_DRIVER_ENTRY(cuMemAlloc, 3020);
CUSPID_DRIVER_ENTRY(cuMemAllocFromPoolAsync, 11020);
CUSPID_DRIVER_ENTRY(cuMemcpyAsync, 4000);
CUSPID_DRIVER_ENTRY(cuMemFree, 3020);
CUSPID_DRIVER_ENTRY(cuMemFreeAsync, 11020);
CUSPID_DRIVER_ENTRY(cuMemFreeHost, 2000);
CUSPID_DRIVER_ENTRY(cuMemGetInfo, 3020);
CUSPID_DRIVER_ENTRY(cuMemHostAlloc, 2020);
CUSPID_DRIVER_ENTRY(cuMemPoolGetAttribute, 11020);
CUSPID_DRIVER_ENTRY(cuMemPoolSetAttribute, 11020);
CUSPID_DRIVER_ENTRY(cuMemsetD8Async, 3020);
CUSPID_DRIVER_ENTRY(cuMemsetD16Async, 3020);
CUSPID_DRIVER_ENTRY(cuMemsetD32Async, 3020);
CUSPID_DRIVER_ENTRY(cuPointerGetAttributes, 7000);

}  // namespace cuspid::detail
