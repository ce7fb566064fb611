#include "base/capture.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "memory/array_memory.hpp"
#include "memory/pool_state.hpp"
#include "order/retirement.hpp"
#include "order/stream_state.hpp"

namespace cuspid {
namespace {

template <class Value>
Value pool_attribute(CUmemoryPool pool, CUmemPool_attribute attribute) {
  Value value = 0;
  CUSPID_CU(cuMemPoolGetAttribute, pool, attribute, &value);
  return value;
}

/// A pool may take all the memory that there is before it finds that this is too little.
bool can_never_hold(const MemoryPool& pool, std::size_t size) {
  constexpr std::size_t worth_asking = 4ULL << 30;
  return size > worth_asking && !pool.is_managed() &&
         size > detail::free_and_total_bytes(pool.device_id()).second;
}

}  // namespace

namespace detail {

std::unique_ptr<PoolState> PoolState::borrow(CUmemoryPool pool, std::optional<Location> location) {
  auto state = std::make_unique<PoolState>(Origin::borrowed, location);
  state->handle = pool;
  return state;
}

std::unique_ptr<PoolState> PoolState::create(CUmemAllocationType type, std::optional<Location> location,
                                             bool ipc_enabled, std::size_t max_size) {
  auto state = std::make_unique<PoolState>(Origin::created, location, ipc_enabled, max_size);
  CUmemPoolProps properties{};
  properties.allocType = type;
  properties.handleTypes = ipc_enabled ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE;
  properties.location = driver_location(location);
  properties.maxSize = max_size;
  const RelaxedCaptureScope relaxed;
  CUmemoryPool pool = nullptr;
  CUSPID_CU(cuMemPoolCreate, &pool, &properties);
  state->handle = pool;
  return state;
}

PoolState::~PoolState() {
  for (const Event& freed : import_frees) CUSPID_CU_RELEASE(cuEventSynchronize, freed.native());
  if (origin != Origin::borrowed && handle != nullptr) CUSPID_CU_RELEASE(cuMemPoolDestroy, handle);
}

int nearest_numa_node(const char* purpose) {
  const Device device;
  const int node = device.properties().host_numa_id();
  if (node < 0)
    fail<std::runtime_error>("Cannot determine host NUMA ID of device ", device.ordinal(), purpose);
  return node;
}

}  // namespace detail

MemoryPool::MemoryPool(std::unique_ptr<detail::PoolState> state) : state_(std::move(state)) {}
MemoryPool::~MemoryPool() = default;

Buffer MemoryPool::allocate(std::size_t size, const Stream& stream) {
  if (is_mapped()) throw TypeMismatch("Cannot allocate from a mapped IPC-enabled memory resource");
  auto self = shared_from_this();
  detail::hasten_releases();
  const Stream home = stream.bound();
  const detail::StreamScope scope(home);
  detail::Timeline* timeline = scope.timeline();
  if (timeline == nullptr) {
    throw std::runtime_error(
        "A pool cannot perform memory operations on a capturing stream (consider using GraphMemoryResource). "
        "Allocate before the capture begins");
  }
  const detail::RelaxedCaptureScope relaxed;
  CUdeviceptr address = 0;
  const auto take = [&] {
    return CUSPID_CU_STATUS(cuMemAllocFromPoolAsync, &address, size, native(), scope.handle());
  };
  if (const CUresult status =
          can_never_hold(*this, size) ? CUDA_ERROR_OUT_OF_MEMORY : detail::allocate_or_reclaim(take)) {
    // The pool would keep what it took for the attempt from other libraries and processes.
    detail::throw_allocation_error(status, "cuMemAllocFromPoolAsync", size, device_id(), state_->max_size,
                                   [this] { trim(0); });
  }
  Buffer buffer = detail::adopt(reinterpret_cast<void*>(address), size, std::move(self), home, timeline);
  buffer.state().is_pool_memory = true;
  return buffer;
}

void MemoryPool::deallocate(void* data, std::size_t /*size*/, const Stream& stream) {
  is_mapped() && data != nullptr ? state_->release_import(data, stream) : free(data, stream);
}

void MemoryPool::free(void* data, const Stream& stream) {
  const detail::StreamScope scope(stream);
  if (data != nullptr) CUSPID_CU(cuMemFreeAsync, detail::device_pointer(data), scope.handle());
  detail::pool_frees.fetch_add(1, std::memory_order_relaxed);
}

CUmemoryPool MemoryPool::native() const noexcept { return state_->handle; }
std::optional<Location> MemoryPool::location() const noexcept { return state_->location; }
bool MemoryPool::is_ipc_enabled() const noexcept { return state_->is_ipc_enabled; }
bool MemoryPool::is_mapped() const noexcept { return state_->origin == detail::PoolState::Origin::imported; }
bool MemoryPool::is_handle_owned() const noexcept {
  return state_->origin != detail::PoolState::Origin::borrowed;
}

PoolAttributes MemoryPool::attributes() const {
  detail::empty_array_cache_over(*this);  // So that the figures count only what the program holds.
  const detail::RelaxedCaptureScope relaxed;
  const auto flag = [&](CUmemPool_attribute name) { return pool_attribute<int>(native(), name) != 0; };
  const auto bytes = [&](CUmemPool_attribute name) { return pool_attribute<cuuint64_t>(native(), name); };
  return {flag(CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES),
          flag(CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC),
          flag(CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES),
          bytes(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD),
          bytes(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT),
          bytes(CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH),
          bytes(CU_MEMPOOL_ATTR_USED_MEM_CURRENT),
          bytes(CU_MEMPOOL_ATTR_USED_MEM_HIGH)};
}

void MemoryPool::set(PoolSetting setting, std::uint64_t value) {
  if (setting > PoolSetting::release_threshold && value != 0)
    fail<InvalidValue>("a high-water mark may only be set to zero, got ", value);
  int flag = value != 0 ? 1 : 0;
  const detail::RelaxedCaptureScope relaxed;
  CUSPID_CU(cuMemPoolSetAttribute, native(), static_cast<CUmemPool_attribute>(setting),
            setting < PoolSetting::release_threshold ? static_cast<void*>(&flag) : &value);
}

void MemoryPool::trim(std::size_t keep) {
  detail::empty_array_cache_over(*this);
  const detail::RelaxedCaptureScope relaxed;
  CUSPID_CU(cuMemPoolTrimTo, native(), keep);
}

}  // namespace cuspid
