// Memory that is allocated and freed by streams and graphs.

#include "memory/stream_ordered.hpp"

#include "context/capture.hpp"
#include "context/device.hpp"
#include "driver/entry.hpp"
#include "memory/pool.hpp"

namespace cuspid::cpu::driver {
namespace {

auto& graph_pools = *new std::map<CUdevice, std::shared_ptr<Pool>>;

CUmemPoolProps graph_properties(CUdevice device) {
  return {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
          .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}};
}

/// The accounts of a device's graph memory.
const std::shared_ptr<Pool>& graph_pool(CUdevice device) {
  auto& pool = graph_pools[checked_device(device)];
  if (pool == nullptr) {
    pool = std::make_shared<Pool>(graph_properties(device));
    pool->release_threshold = SIZE_MAX;
  }
  return pool;
}

CUdeviceptr capture_allocation(Stream& stream, const CUmemPoolProps& properties, std::size_t size) {
  const auto task = std::make_shared<AllocateTask>(
      CUDA_MEM_ALLOC_NODE_PARAMS_v2{.poolProps = properties, .bytesize = size});
  submit(stream, task);
  return task->allocation().address();
}

CUdeviceptr allocate_from(Pool& pool, std::size_t size, const Stream& stream) {
  check_unsafe_call("allocating memory on another stream");
  const CUmemLocation& location = pool.properties.location;
  const CUdevice device = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : stream.context->device;
  Allocation& allocation =
      allocate({.kind = pool.kind(), .device = device, .pool = pool.shared_from_this()}, size);
  return allocation.address();
}

}  // namespace

AllocateTask::AllocateTask(const CUDA_MEM_ALLOC_NODE_PARAMS_v2& params) : properties_(params.poolProps) {
  require(params.bytesize > 0, "the size must not be 0");
  require(properties_.handleTypes == CU_MEM_HANDLE_TYPE_NONE,
          "a graph's memory cannot be shared between processes");
  const bool is_managed = properties_.allocType == CU_MEM_ALLOCATION_TYPE_MANAGED;
  require(is_managed || properties_.allocType == CU_MEM_ALLOCATION_TYPE_PINNED,
          "there is no allocation type ", properties_.allocType);
  if (!is_managed && checked_location(properties_.location).type != CU_MEM_LOCATION_TYPE_DEVICE) {
    unsupported("pinned host memory in graphs");
  }
  for (const CUmemAccessDesc& grant : items(params.accessDescs, params.accessDescCount)) {
    grants_.push_back({checked_location(grant.location), grant.flags});
  }
  const CUdevice device =
      properties_.location.type == CU_MEM_LOCATION_TYPE_DEVICE ? properties_.location.id : 0;
  const Allocation::Origin origin{.kind = is_managed ? MemoryKind::managed : MemoryKind::device,
                                  .device = device,
                                  .pool = graph_pool(device)};
  allocation_ = std::make_shared<Allocation>(origin, params.bytesize);
}

CUgraphNodeParams AllocateTask::node_params() const {
  CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};
  params.alloc = {properties_, grants_.data(), grants_.size(), allocation_->size, allocation_->address()};
  return params;
}

void AllocateTask::enqueue_on(Stream& stream) const {
  allocation_->hand_out();
  Task::enqueue_on(stream);
}

FreeTask::FreeTask(CUdeviceptr address) {
  Allocation* allocation = find_allocation(address);
  require(allocation != nullptr && allocation->address() == address &&
              allocation->origin.pool == graph_pool(allocation->origin.device),
          "a graph can only free what a graph allocated, which ", as_pointer(address), " is not");
  allocation_ = allocation->shared_from_this();
}

CUgraphNodeParams FreeTask::node_params() const {
  CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_MEM_FREE};
  params.free = {allocation_->address()};
  return params;
}

void FreeTask::enqueue_on(Stream& stream) const {
  free_on(stream, allocation_to_free(allocation_->address()));
}

void free_on(Stream& stream, Allocation& allocation) {
  const auto freed = allocation.take_back();
  enqueue(stream, [freed] { freed->close(); });
}

CPU_ENTRY(cuMemAllocFromPoolAsync, 11020, CUdeviceptr* address, std::size_t size, CUmemoryPool handle,
          CUstream stream_handle) {
  Stream& stream = stream_for_work(stream_handle);
  Pool& pool = get<Pool>(handle);
  at(address) = 0;
  if (size == 0) return;
  *address =
      stream.capture ? capture_allocation(stream, pool.properties, size) : allocate_from(pool, size, stream);
}

CPU_ENTRY(cuMemAllocAsync, 11020, CUdeviceptr* address, std::size_t size, CUstream handle) {
  Stream& stream = stream_for_work(handle);
  const CUdevice device = stream.context->device;
  at(address) = 0;
  if (size == 0) return;
  *address = stream.capture ? capture_allocation(stream, graph_properties(device), size)
                            : allocate_from(current_pool(device), size, stream);
}

CPU_ENTRY(cuMemFreeAsync, 11020, CUdeviceptr address, CUstream handle) {
  Stream& stream = stream_for_work(handle);
  if (address == 0) return;
  if (stream.capture) return submit(stream, std::make_shared<FreeTask>(address));
  check_unsafe_call("freeing memory on another stream");
  Allocation& allocation = allocation_to_free(address);
  require(allocation.origin.pool || allocation.origin.kind == MemoryKind::device,
          "a stream cannot free pinned or managed memory that is not from a pool");
  free_on(stream, allocation);
}

CPU_ENTRY(cuDeviceGraphMemTrim, 11040, CUdevice device) { graph_pool(device)->trim(0); }

CPU_ENTRY(cuDeviceGetGraphMemAttribute, 11040, CUdevice device, CUgraphMem_attribute attribute, void* value) {
  const Pool& pool = *graph_pool(device);
  cuuint64_t& size = at(static_cast<cuuint64_t*>(value));
  switch (attribute) {
    case CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT: size = pool.used.current; break;
    case CU_GRAPH_MEM_ATTR_USED_MEM_HIGH: size = pool.used.high; break;
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT: size = pool.reserved.current; break;
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH: size = pool.reserved.high; break;
    default: fail(CUDA_ERROR_INVALID_VALUE, "there is no graph memory attribute ", attribute);
  }
}

CPU_ENTRY(cuDeviceSetGraphMemAttribute, 11040, CUdevice device, CUgraphMem_attribute attribute, void* value) {
  Pool& pool = *graph_pool(device);
  require(attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH,
          "graph memory attribute ", attribute, " cannot be set");
  (attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ? pool.used : pool.reserved).reset_high(value);
}

}  // namespace cuspid::cpu::driver
