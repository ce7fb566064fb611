#include <cstring>

#include "driver/entry.hpp"
#include "memory/pool.hpp"

namespace cuspid::cpu::driver {
namespace {

/// Freed memory is unknown even while queued work still uses it, and so is a graph's before its launch.
const Allocation* visible_allocation(CUdeviceptr address) {
  const Allocation* allocation = find_allocation(address);
  const bool is_hidden =
      allocation != nullptr && allocation->pages() != nullptr && !allocation->is_handed_out();
  return is_hidden ? nullptr : allocation;
}

/// `allocation` is null for an address that the driver does not know.
void write_pointer_attribute(void* out, CUpointer_attribute attribute, CUdeviceptr address,
                             const Allocation* allocation) {
  const auto write = [out](auto value) { std::memcpy(&at(static_cast<char*>(out)), &value, sizeof value); };
  const bool known = allocation != nullptr;
  const Allocation::Origin origin =
      known ? allocation->origin : Allocation::Origin{MemoryKind::pinned, CU_DEVICE_INVALID};
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return write(as_address(origin.context ? origin.context->handle() : nullptr));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return write(!known                              ? CUmemorytype{}
                   : origin.kind == MemoryKind::pinned ? CU_MEMORYTYPE_HOST
                                                       : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return write(known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return write(origin.kind != MemoryKind::device ? address : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return write(known ? allocation->id() : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return write(int{origin.kind == MemoryKind::managed});
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return write(origin.device);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return write(known ? allocation->address() : 0);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return write(known ? allocation->size : 0);
    case CU_POINTER_ATTRIBUTE_MAPPED: return write(int{known && allocation->is_open()});
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return write(known ? allocation->access_from(current_context()) : CU_MEM_ACCESS_FLAGS_PROT_NONE);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return write(
          as_address(origin.pool && find<Pool>(origin.pool->handle()) ? origin.pool->handle() : nullptr));
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES: return write(cuuint64_t{0});
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE: return write(0);
    default: fail(CUDA_ERROR_INVALID_VALUE, "the CPU device has no pointer attribute ", attribute);
  }
}

}  // namespace

CPU_ENTRY(cuPointerGetAttributes, 7000, unsigned count, CUpointer_attribute* attributes, void** values,
          CUdeviceptr address) {
  for (unsigned i = 0; i < count; ++i) {
    write_pointer_attribute(items(values, count)[i], items(attributes, count)[i], address,
                            visible_allocation(address));
  }
}

CPU_ENTRY(cuPointerGetAttribute, 4000, void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const Allocation* allocation = visible_allocation(address);
  require(allocation != nullptr, as_pointer(address), " is not in a live allocation");
  require(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || allocation->origin.kind != MemoryKind::device,
          "device memory has no host pointer");
  write_pointer_attribute(value, attribute, address, allocation);
}

CPU_ENTRY(cuMemGetAddressRange, 3020, CUdeviceptr* start, std::size_t* size, CUdeviceptr address) {
  current_context();
  const Allocation* allocation = visible_allocation(address);
  if (allocation == nullptr) fail(CUDA_ERROR_NOT_FOUND, as_pointer(address), " is not in a live allocation");
  store_if_asked(start, allocation->address());
  store_if_asked(size, allocation->size);
}

}  // namespace cuspid::cpu::driver
