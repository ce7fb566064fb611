// Memory that is allocated and freed outside any stream.

#include "context/capture.hpp"
#include "driver/entry.hpp"
#include "memory/allocation.hpp"

namespace cuspid::cpu::driver {
namespace {

Allocation::Origin plain_origin(MemoryKind kind, unsigned flags) {
  Context& context = current_context();
  check_unsafe_call("allocating memory");
  return {.kind = kind, .device = context.device, .context = context.shared_from_this(), .flags = flags};
}

/// Waits for the work that may still use the memory, as a GPU does.
void free_after_waiting(Allocation& allocation) {
  check_unsafe_call("freeing memory");
  Context* current = current_context_if_any();
  const auto context = allocation.origin.context ? allocation.origin.context
                       : current != nullptr      ? current->shared_from_this()
                                                 : nullptr;
  const auto kept = allocation.take_back();
  if (context) drain(*context);
  allocation.close();
  if (context) context->check();
}

const Allocation& pinned_allocation(const void* pointer) {
  const Allocation* allocation = find_allocation(as_address(pointer));
  require(allocation != nullptr && allocation->origin.kind == MemoryKind::pinned, pointer,
          " is not pinned memory");
  return *allocation;
}

}  // namespace

CPU_ENTRY(cuMemAlloc, 3020, CUdeviceptr* address, std::size_t size) {
  const auto origin = plain_origin(MemoryKind::device, 0);
  require(size > 0, "the size must not be 0");
  CUdeviceptr& result = at(address);
  result = allocate(origin, size).address();
}

CPU_ENTRY(cuMemAllocPitch, 3020, CUdeviceptr* address, std::size_t* pitch, std::size_t width,
          std::size_t height, unsigned element_size) {
  require(element_size == 4 || element_size == 8 || element_size == 16, "the element size is ", element_size,
          ", but must be 4, 8 or 16");
  constexpr std::size_t row_alignment = 512;
  at(pitch) = (width + row_alignment - 1) / row_alignment * row_alignment;
  std::size_t size = 0;
  cuMemAlloc_v3020(address, __builtin_mul_overflow(*pitch, height, &size) ? SIZE_MAX : size);
}

CPU_ENTRY(cuMemAllocManaged, 6000, CUdeviceptr* address, std::size_t size, unsigned flags) {
  const auto origin = plain_origin(MemoryKind::managed, flags);
  require(size > 0, "the size must not be 0");
  require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST, "the flags ", flags, " are unknown");
  CUdeviceptr& result = at(address);
  result = allocate(origin, size).address();
}

CPU_ENTRY(cuMemHostAlloc, 2020, void** pointer, std::size_t size, unsigned flags) {
  const auto origin = plain_origin(MemoryKind::pinned, flags | CU_MEMHOSTALLOC_DEVICEMAP);
  require(flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED, "the flags ", flags, " are unknown");
  void*& result = at(pointer);
  result = size > 0 ? as_pointer(allocate(origin, size).address()) : nullptr;
}

CPU_ENTRY(cuMemAllocHost, 3020, void** pointer, std::size_t size) { cuMemHostAlloc_v2020(pointer, size, 0); }

CPU_ENTRY(cuMemFree, 3020, CUdeviceptr address) {
  if (address == 0) return;
  Allocation& allocation = allocation_to_free(address);
  require(allocation.origin.kind != MemoryKind::pinned || allocation.origin.pool,
          "pinned memory is freed by cuMemFreeHost");
  free_after_waiting(allocation);
}

CPU_ENTRY(cuMemFreeHost, 2000, void* pointer) {
  if (pointer == nullptr) return;
  pinned_allocation(pointer);
  free_after_waiting(allocation_to_free(as_address(pointer)));
}

CPU_ENTRY(cuMemHostRegister, 6050, void* pointer, std::size_t size, unsigned flags) {
  const auto origin = plain_origin(MemoryKind::pinned, flags);
  const CUdeviceptr address = as_address(pointer);
  require(flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY, "the flags ", flags, " are unknown");
  require(size > 0 && is_mapped(address, size), "the process has no ", size, " bytes at ", pointer);
  if (const auto next = all_allocations().lower_bound(address + size); next != all_allocations().begin()) {
    const Allocation& last = *std::prev(next)->second;
    if (last.address() + last.size > address) {
      require(last.pages() == nullptr, "the range overlaps memory that the driver allocated");
      fail(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "the range overlaps the ", last.size,
           " bytes registered at ", as_pointer(last.address()));
    }
  }
  std::make_shared<Allocation>(origin, pointer, size)->hand_out();
}

CPU_ENTRY(cuMemHostUnregister, 4000, void* pointer) {
  Allocation* allocation = find_allocation(as_address(pointer));
  if (allocation == nullptr || !allocation->is_handed_out()) fail(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  require(allocation->pages() == nullptr && allocation->address() == as_address(pointer), pointer,
          " is not the start of a registered range");
  free_after_waiting(*allocation);
}

CPU_ENTRY(cuMemHostGetDevicePointer, 3020, CUdeviceptr* address, void* pointer, unsigned flags) {
  current_context();
  require(flags == 0, "the flags are ", flags, ", but must be 0");
  pinned_allocation(pointer);
  at(address) = as_address(pointer);
}

CPU_ENTRY(cuMemHostGetFlags, 2030, unsigned* flags, void* pointer) {
  at(flags) = pinned_allocation(pointer).origin.flags;
}

}  // namespace cuspid::cpu::driver
