#pragma once

// The driver's entry points for tensor maps.

#include "loader/driver.hpp"

namespace cuspid::detail {

CUSPID_DRIVER_ENTRY(cuTensorMapEncodeIm2col, 12000);
CUSPID_DRIVER_ENTRY(cuTensorMapEncodeIm2colWide, 12080);
CUSPID_DRIVER_ENTRY(cuTensorMapEncodeTiled, 12000);
CUSPID_DRIVER_ENTRY(cuTensorMapReplaceAddress, 12000);

}  // namespace cuspid::detail
