#include "base/context_state.hpp"

#include "base/per_device.hpp"

namespace cuspid::detail {
namespace {

PerDevice<Context>& primary_contexts() {
  static auto& contexts = *new PerDevice<Context>;
  return contexts;
}

}  // namespace

int device_count() {
  static const int count = [] {
    int found = 0;
    CUSPID_CU(cuDeviceGetCount, &found);
    return found;
  }();
  return count;
}

const Context& primary_context(int device) {
  return primary_contexts().get(device, [device] {
    CUcontext handle = nullptr;
    CUSPID_CU(cuDevicePrimaryCtxRetain, &handle, device);
    return Context(immortal(*new ContextState{handle, device}), handle);
  });
}

Context find_context(CUcontext handle) {
  for (int device = 0; device < device_count(); ++device) {
    const Context* primary = primary_contexts().find(device);
    if (primary != nullptr && primary->native() == handle) return *primary;
  }
  const ContextScope scope(handle);
  CUdevice device = 0;
  CUSPID_CU(cuCtxGetDevice, &device);
  return {std::make_shared<ContextState>(ContextState{handle, device}), handle};
}

}  // namespace cuspid::detail
