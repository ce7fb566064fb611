#pragma once

#include "cuspid/context.hpp"
#include "cuspid/event.hpp"
#include "loader/entries/device.hpp"

namespace cuspid::detail {

struct EventState {
  Context context;
  EventOptions options;
  CUevent handle = nullptr;

  ~EventState() {
    if (handle != nullptr) CUSPID_CU_RELEASE(cuEventDestroy, handle);
  }
};

}  // namespace cuspid::detail
