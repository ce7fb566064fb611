#pragma once

// The driver's entry points for green contexts and the resources they are made from.

#include "loader/driver.hpp"

namespace cuspid::detail {

CUSPID_DRIVER_ENTRY(cuCtxFromGreenCtx, 12040);
CUSPID_DRIVER_ENTRY(cuCtxGetDevResource, 12040);
CUSPID_DRIVER_ENTRY(cuDeviceGetDevResource, 12040);
CUSPID_DRIVER_ENTRY(cuDevResourceGenerateDesc, 12040);
CUSPID_DRIVER_ENTRY(cuDevSmResourceSplit, 13010);
CUSPID_DRIVER_ENTRY(cuDevSmResourceSplitByCount, 12040);
CUSPID_DRIVER_ENTRY(cuGreenCtxCreate, 12040);
CUSPID_DRIVER_ENTRY(cuGreenCtxDestroy, 12040);
CUSPID_DRIVER_ENTRY(cuStreamGetGreenCtx, 12040);

}  // namespace cuspid::detail
