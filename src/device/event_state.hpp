#pragma once

#include "cuspid/context.hpp"
#include "cuspid/event.hpp"
#include "cuspid/ipc.hpp"
#include "loader/entries/device.hpp"

namespace cuspid::detail {

struct EventState {
  Context context;
  EventOptions options;
  CUevent handle = nullptr;
  std::unique_ptr<IpcEventDescriptor> imported_from = nullptr;

  ~EventState() {
    if (handle != nullptr) CUSPID_CU_RELEASE(cuEventDestroy, handle);
  }
};

}  // namespace cuspid::detail
