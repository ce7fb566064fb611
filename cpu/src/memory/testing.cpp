// What tests need and a GPU cannot do: go on after a fault, and count what is alive.

#include "context/stream.hpp"
#include "driver/entry.hpp"
#include "driver/lock.hpp"
#include "memory/allocation.hpp"

namespace cuspid::cpu::driver {
namespace {

CUresult recover(const void* handle) {
  const auto context = get<Context>(*static_cast<const CUcontext*>(handle)).shared_from_this();
  drain(*context);
  if (!context->fault) return CUDA_SUCCESS;
  for (const auto& [address, allocation] : all_allocations()) {
    if (allocation->pages() != nullptr) static_cast<void>(allocation->pages()->take_damage());
  }
  throw *std::exchange(context->fault, std::nullopt);
}

}  // namespace

/// Waits for a context's work and returns its fault, which the context then forgets.
extern "C" [[gnu::visibility("default")]] CUresult cuspidCpuRecover(CUcontext context) {
  return enter("cuspidCpuRecover", false, recover, static_cast<const void*>(&context));
}

/// The number of live handles and allocations.
extern "C" [[gnu::visibility("default")]] std::size_t cuspidCpuLiveResources() {
  const std::scoped_lock lock(driver_mutex);
  return handle_count() + allocation_count();
}

}  // namespace cuspid::cpu::driver
