#include "memory/pool.hpp"

#include <tuple>

#include "context/capture.hpp"
#include "context/device.hpp"
#include "context/hook.hpp"
#include "driver/entry.hpp"
#include "driver/settings.hpp"

namespace cuspid::cpu::driver {
namespace {

constexpr std::size_t pool_granule = 2 << 20;

using PoolPlace = std::tuple<CUmemAllocationType, CUmemLocationType, int>;

struct Pools {
  std::set<Pool*> all;
  std::map<PoolPlace, Pool*> defaults;
  std::map<PoolPlace, CUmemoryPool> chosen;
  std::map<CUdevice, std::size_t> device_memory_in_use;
};
Pools& pools = *new Pools;

// As on a GPU.
const Hook<HostHasWaited> release_spare_pool_memory([](const HostHasWaited&) {
  for (Pool* pool : pools.all) pool->trim(pool->release_threshold);
});

std::size_t whole_granules(std::size_t size) {
  return size + (pool_granule - size % pool_granule) % pool_granule;
}

CUmemPoolProps checked_properties(CUmemPoolProps properties) {
  const bool is_managed = properties.allocType == CU_MEM_ALLOCATION_TYPE_MANAGED;
  require(properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED ||
              (is_managed && settings().driver_version >= 13000),
          "there is no allocation type ", properties.allocType);
  if (is_managed && properties.location.type == CU_MEM_LOCATION_TYPE_NONE) {
    properties.location = {};
  } else {
    require(properties.location.type != CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT,
            "a pool needs a fixed location");
    properties.location = checked_location(properties.location);
  }
  if (properties.handleTypes != CU_MEM_HANDLE_TYPE_NONE) unsupported("sharing memory between processes");
  return properties;
}

PoolPlace place_of(const CUmemPoolProps& properties) {
  return {properties.allocType, properties.location.type, properties.location.id};
}

CUmemPoolProps properties_at(const CUmemLocation* location, CUmemAllocationType type) {
  return checked_properties({.allocType = type, .location = at(location)});
}

CUmemPoolProps device_properties(CUdevice device) {
  return {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
          .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = checked_device(device)}};
}

Pool& default_pool(const CUmemPoolProps& properties) {
  Pool*& pool = pools.defaults[place_of(properties)];
  if (pool == nullptr) {
    check_unsafe_call("the first use of a default pool");
    pool = &create<Pool>(properties);
    pool->is_default = true;
  }
  return *pool;
}

Pool& chosen_pool(const CUmemPoolProps& properties) {
  Pool* chosen = find<Pool>(pools.chosen[place_of(properties)]);
  return chosen != nullptr ? *chosen : default_pool(properties);
}

void choose_pool(const CUmemPoolProps& properties, CUmemoryPool handle) {
  require(place_of(get<Pool>(handle).properties) == place_of(properties),
          "the pool has another location or type");
  pools.chosen[place_of(properties)] = handle;
}

bool is_reuse_policy(CUmemPool_attribute attribute) {
  return attribute >= CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES &&
         attribute <= CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES;
}

}  // namespace

CUmemLocation checked_location(CUmemLocation location) {
  switch (location.type) {
    case CU_MEM_LOCATION_TYPE_DEVICE: checked_device(location.id); return location;
    case CU_MEM_LOCATION_TYPE_HOST: return {.type = CU_MEM_LOCATION_TYPE_HOST, .id = 0};
    case CU_MEM_LOCATION_TYPE_HOST_NUMA:
      require(location.id == 0, "there is no NUMA node ", location.id, "; the CPU device has node 0 only");
      return location;
    case CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT: return {.type = CU_MEM_LOCATION_TYPE_HOST_NUMA, .id = 0};
    default: fail(CUDA_ERROR_INVALID_VALUE, "there is no location type ", location.type);
  }
}

void claim_device_memory(CUdevice device, std::size_t size) {
  std::size_t& in_use = pools.device_memory_in_use[device];
  const auto free = [&] { return settings().memory_size - in_use; };
  if (size > free()) {
    for (Pool* pool : pools.all) pool->trim(0);
  }
  if (size > free())
    fail(CUDA_ERROR_OUT_OF_MEMORY, size, " bytes are more than the ", free(), " that are free");
  in_use += size;
}

void return_device_memory(CUdevice device, std::size_t size) { pools.device_memory_in_use[device] -= size; }

Pool::Pool(const CUmemPoolProps& checked_properties) : properties(checked_properties) {
  pools.all.insert(this);
}

Pool::~Pool() {
  trim(0);
  pools.all.erase(this);
}

MemoryKind Pool::kind() const {
  if (properties.allocType == CU_MEM_ALLOCATION_TYPE_MANAGED) return MemoryKind::managed;
  return properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE ? MemoryKind::device : MemoryKind::pinned;
}

CUmemAccess_flags Pool::access(const CUmemLocation& location) const {
  const auto full_if = [](bool allowed) {
    return allowed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
  };
  if (location.type != CU_MEM_LOCATION_TYPE_DEVICE) return full_if(kind() != MemoryKind::device);
  if (const auto found = granted.find(location.id); found != granted.end()) return found->second;
  return full_if(kind() == MemoryKind::managed ||
                 (kind() == MemoryKind::device && location.id == properties.location.id));
}

void Pool::take(std::size_t size) {
  const std::size_t needed = whole_granules(used.current + size);
  if (properties.maxSize != 0 && needed - pool_granule >= properties.maxSize) {
    fail(CUDA_ERROR_OUT_OF_MEMORY, size, " bytes and the ", used.current,
         " in use are more than the pool's limit of ", properties.maxSize);
  }
  if (needed > reserved.current) {
    trim(0);  // So that making room on the device leaves this pool as it is.
    if (kind() == MemoryKind::device) claim_device_memory(properties.location.id, needed - reserved.current);
    reserved.set(needed);
  }
  used.set(used.current + size);
}

void Pool::trim(std::size_t size_to_keep) {
  const std::size_t kept = whole_granules(std::clamp(size_to_keep, used.current, reserved.current));
  if (kind() == MemoryKind::device) return_device_memory(properties.location.id, reserved.current - kept);
  reserved.current = kept;
}

Pool& current_pool(CUdevice device) { return chosen_pool(device_properties(device)); }

CPU_ENTRY(cuMemGetInfo, 3020, std::size_t* free, std::size_t* total) {
  store_if_asked(free, settings().memory_size - pools.device_memory_in_use[current_context().device]);
  store_if_asked(total, settings().memory_size);
}

CPU_ENTRY(cuMemPoolCreate, 11020, CUmemoryPool* handle, const CUmemPoolProps* properties) {
  check_unsafe_call("creating a pool");
  CUmemoryPool& result = at(handle);
  result = create<Pool>(checked_properties(at(properties))).handle();
}

CPU_ENTRY(cuMemPoolDestroy, 11020, CUmemoryPool handle) {
  check_unsafe_call("destroying a pool");
  Pool& pool = get<Pool>(handle);
  require(!pool.is_default, "a default pool cannot be destroyed");
  pool.release_threshold = 0;
  withdraw(pool);
}

CPU_ENTRY(cuDeviceGetDefaultMemPool, 11020, CUmemoryPool* handle, CUdevice device) {
  at(handle) = default_pool(device_properties(device)).handle();
}

CPU_ENTRY(cuDeviceGetMemPool, 11020, CUmemoryPool* handle, CUdevice device) {
  at(handle) = current_pool(device).handle();
}

CPU_ENTRY(cuDeviceSetMemPool, 11020, CUdevice device, CUmemoryPool handle) {
  choose_pool(device_properties(device), handle);
}

CPU_ENTRY(cuMemGetDefaultMemPool, 13000, CUmemoryPool* handle, CUmemLocation* location,
          CUmemAllocationType type) {
  at(handle) = default_pool(properties_at(location, type)).handle();
}

CPU_ENTRY(cuMemGetMemPool, 13000, CUmemoryPool* handle, CUmemLocation* location, CUmemAllocationType type) {
  at(handle) = chosen_pool(properties_at(location, type)).handle();
}

CPU_ENTRY(cuMemSetMemPool, 13000, CUmemLocation* location, CUmemAllocationType type, CUmemoryPool handle) {
  choose_pool(properties_at(location, type), handle);
}

CPU_ENTRY(cuMemPoolTrimTo, 11020, CUmemoryPool handle, std::size_t size_to_keep) {
  check_unsafe_call("trimming a pool");
  get<Pool>(handle).trim(size_to_keep);
}

CPU_ENTRY(cuMemPoolGetAttribute, 11020, CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  check_unsafe_call("reading a pool's attribute");
  Pool& pool = get<Pool>(handle);
  if (is_reuse_policy(attribute)) {
    at(static_cast<int*>(value)) = pool.reuse_policies.try_emplace(attribute, 1).first->second;
    return;
  }
  cuuint64_t& size = at(static_cast<cuuint64_t*>(value));
  switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: size = pool.release_threshold; break;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: size = pool.reserved.current; break;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: size = pool.reserved.high; break;
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: size = pool.used.current; break;
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: size = pool.used.high; break;
    default: unsupported("this pool attribute");
  }
}

CPU_ENTRY(cuMemPoolSetAttribute, 11020, CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  check_unsafe_call("setting a pool's attribute");
  Pool& pool = get<Pool>(handle);
  if (is_reuse_policy(attribute)) {
    pool.reuse_policies[attribute] = at(static_cast<int*>(value));
  } else if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) {
    pool.release_threshold = at(static_cast<cuuint64_t*>(value));
  } else {
    require(attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH || attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH,
            "pool attribute ", attribute, " cannot be set");
    (attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH ? pool.used : pool.reserved).reset_high(value);
  }
}

CPU_ENTRY(cuMemPoolGetAccess, 11020, CUmemAccess_flags* flags, CUmemoryPool handle, CUmemLocation* location) {
  at(flags) = get<Pool>(handle).access(checked_location(at(location)));
}

CPU_ENTRY(cuMemPoolSetAccess, 11020, CUmemoryPool handle, const CUmemAccessDesc* grants, std::size_t count) {
  check_unsafe_call("setting a pool's access");
  Pool& pool = get<Pool>(handle);
  auto granted = pool.granted;
  for (const auto& [location, flags] : items(grants, count)) {
    require(checked_location(location).type == CU_MEM_LOCATION_TYPE_DEVICE,
            "only devices can be given access");
    require(flags == CU_MEM_ACCESS_FLAGS_PROT_NONE || flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
            "a pool's access flags must be none or read-write");
    if (pool.kind() == MemoryKind::device && location.id == pool.properties.location.id &&
        flags == CU_MEM_ACCESS_FLAGS_PROT_NONE) {
      fail(CUDA_ERROR_INVALID_DEVICE, "device ", location.id, " cannot lose access to its own pool");
    }
    granted[location.id] = flags;
  }
  pool.granted = std::move(granted);
}

}  // namespace cuspid::cpu::driver
