#include "cuspid/pinned_memory_resource.hpp"

#include "base/capture.hpp"
#include "cuspid/native/text.hpp"
#include "memory/pool_state.hpp"

namespace cuspid {
namespace {

CUmemoryPool current_host_pool() {
  const detail::RelaxedCaptureScope relaxed;
  CUmemLocation host = detail::driver_location(Location::host());
  CUmemoryPool pool = nullptr;
  CUSPID_CU(cuMemGetMemPool, &pool, &host, CU_MEM_ALLOCATION_TYPE_PINNED);
  return pool;
}

Location pinned_location(const PinnedMemoryResourceOptions& options) {
  if (options.numa_id) {
    if (*options.numa_id < 0) fail<std::invalid_argument>("numa_id must be >= 0, got ", *options.numa_id);
    return Location::numa_node(*options.numa_id);
  }
  // Only a pool on a node can be shared, and before 13.0 there is no other kind.
  if (!options.ipc_enabled && driver_version() >= Version{13, 0}) return Location::host();
  return Location::numa_node(detail::nearest_numa_node(" for a pinned pool; set numa_id"));
}

/// At first only the host can reach a host pool.
void open_to_all_devices(CUmemoryPool pool) {
  const detail::RelaxedCaptureScope relaxed;
  std::vector<CUmemAccessDesc> access;
  for (const Device& device : Device::all())
    access.push_back({detail::driver_location(Location::of(device)), CU_MEM_ACCESS_FLAGS_PROT_READWRITE});
  CUSPID_CU(cuMemPoolSetAccess, pool, access.data(), access.size());
}

}  // namespace

PinnedMemoryResource::PinnedMemoryResource()
    : MemoryPool(detail::PoolState::borrow(current_host_pool(), Location::host())) {
  open_to_all_devices(native());
}

PinnedMemoryResource::PinnedMemoryResource(const PinnedMemoryResourceOptions& options)
    : MemoryPool(detail::PoolState::create(CU_MEM_ALLOCATION_TYPE_PINNED, pinned_location(options),
                                           options.ipc_enabled, options.max_size)) {
  open_to_all_devices(native());
}

PinnedMemoryResource::PinnedMemoryResource(const IpcAllocationHandle& handle)
    : MemoryPool(detail::PoolState::import(handle, Location::host())) {
  open_to_all_devices(native());
}

int PinnedMemoryResource::numa_id() const noexcept {
  return location()->kind == Location::Kind::host_numa ? location()->id : -1;
}

}  // namespace cuspid
