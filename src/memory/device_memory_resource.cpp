#include "cuspid/device_memory_resource.hpp"

#include <algorithm>

#include "base/capture.hpp"
#include "cuspid/native/text.hpp"
#include "memory/pool_state.hpp"

namespace cuspid {
namespace {

CUmemoryPool current_device_pool(const Device& device) {
  const detail::RelaxedCaptureScope relaxed;
  CUmemoryPool pool = nullptr;
  CUSPID_CU(cuDeviceGetMemPool, &pool, device.ordinal());
  return pool;
}

}  // namespace

DeviceMemoryResource::DeviceMemoryResource(const Device& device)
    : MemoryPool(detail::PoolState::borrow(current_device_pool(device), Location::of(device))),
      device_(device) {
  if (attributes().release_threshold == 0) set_release_threshold(UINT64_MAX);
}

DeviceMemoryResource::DeviceMemoryResource(const Device& device, const DeviceMemoryResourceOptions& options)
    : MemoryPool(detail::PoolState::create(CU_MEM_ALLOCATION_TYPE_PINNED, Location::of(device),
                                           options.ipc_enabled, options.max_size)),
      device_(device) {}

DeviceMemoryResource::DeviceMemoryResource(const Device& device, const IpcAllocationHandle& handle)
    : MemoryPool(detail::PoolState::import(handle, Location::of(device))), device_(device) {}

std::vector<Device> DeviceMemoryResource::peer_accessible_by() const {
  std::vector<Device> peers = Device::all();
  std::erase_if(peers, [&](const Device& peer) {
    if (peer == device_) return true;
    CUmemLocation location = detail::driver_location(Location::of(peer));
    CUmemAccess_flags access = CU_MEM_ACCESS_FLAGS_PROT_NONE;
    CUSPID_CU(cuMemPoolGetAccess, &access, native(), &location);
    return access != CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  });
  return peers;
}

void DeviceMemoryResource::set_peer_accessible_by(const std::vector<Device>& peers) {
  const detail::RelaxedCaptureScope relaxed;
  const std::vector<Device> current = peer_accessible_by();
  std::vector<CUmemAccessDesc> changes;
  for (const Device& peer : Device::all()) {
    const bool is_wanted = std::ranges::count(peers, peer) > 0;
    if (peer == device_ || is_wanted == (std::ranges::count(current, peer) > 0)) continue;
    if (is_wanted && !peer.can_access_peer(device_))
      fail<std::invalid_argument>("device ", peer.ordinal(), " cannot access peer device ", device_id());
    changes.push_back({detail::driver_location(Location::of(peer)),
                       is_wanted ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE});
  }
  if (!changes.empty()) CUSPID_CU(cuMemPoolSetAccess, native(), changes.data(), changes.size());
}

}  // namespace cuspid
