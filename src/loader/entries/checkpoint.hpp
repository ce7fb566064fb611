#pragma once

// The driver's entry points for checkpoints.

#include "loader/driver.hpp"

namespace cuspid::detail {

CUSPID_DRIVER_ENTRY(cuCheckpointProcessCheckpoint, 12080);
CUSPID_DRIVER_ENTRY(cuCheckpointProcessGetRestoreThreadId, 12080);
CUSPID_DRIVER_ENTRY(cuCheckpointProcessGetState, 12080);
CUSPID_DRIVER_ENTRY(cuCheckpointProcessLock, 12080);
CUSPID_DRIVER_ENTRY(cuCheckpointProcessRestore, 12080);
CUSPID_DRIVER_ENTRY(cuCheckpointProcessUnlock, 12080);

}  // namespace cuspid::detail
