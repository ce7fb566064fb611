// What can be asked about a kernel: its attributes, parameters and occupancy.

#include <algorithm>

#include "context/device.hpp"
#include "driver/entry.hpp"
#include "driver/lock.hpp"
#include "launch/library.hpp"

namespace cuspid::cpu::driver {
namespace {

// Host code has no such count. With this one, registers never limit a block or the occupancy.
constexpr int nominal_registers = 32;

std::size_t limit(CUdevice_attribute attribute) {
  return static_cast<std::size_t>(device_attribute(attribute));
}

void set_attribute(Kernel& kernel, CUfunction_attribute attribute, int value, CUdevice device) {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    const int most = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                     kernel.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, device);
    require(value >= 0 && value <= most, "the dynamic shared size is ", value, ", but must be from 0 to ",
            most);
  } else if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
    require(value >= -1 && value <= 100, "the carveout is ", value, ", but must be from -1 to 100");
  } else {
    require(attribute >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, "kernel attribute ", attribute,
            " cannot be set");
    unsupported("thread block clusters");
  }
  kernel.set_attributes[{attribute, device}] = value;
}

void describe_parameter(const Kernel& kernel, std::size_t index, std::size_t* offset, std::size_t* size) {
  const auto& parameters = kernel.code().parameters;
  require(index < parameters.size(), "the kernel has ", parameters.size(), " parameters");
  at(offset) = parameters[index].offset;
  store_if_asked(size, parameters[index].size);
}

}  // namespace

int Kernel::attribute(CUfunction_attribute which, CUdevice device) const {
  require(which >= 0 && which < CU_FUNC_ATTRIBUTE_MAX, "there is no kernel attribute ", which);
  if (const auto set = set_attributes.find({which, device}); set != set_attributes.end()) return set->second;
  const int static_shared_size = static_cast<int>(code().static_shared_size);
  const int most_threads = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return code().max_block_size != 0 ? std::min(static_cast<int>(code().max_block_size), most_threads)
                                        : most_threads;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return static_shared_size;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return std::max(device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK) - static_shared_size,
                      0);
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return nominal_registers;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return 10 * device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return -1;
    default: return 0;
  }
}

int resident_blocks(const Kernel& kernel, CUdevice device, std::size_t block_size,
                    std::size_t dynamic_shared_size) {
  const auto allowed = [&](CUfunction_attribute which) {
    return static_cast<std::size_t>(kernel.attribute(which, device));
  };
  if (block_size > allowed(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)) return 0;
  if (dynamic_shared_size > allowed(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) return 0;
  const std::size_t warp = limit(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  const std::size_t shared_size = dynamic_shared_size + kernel.code().static_shared_size +
                                  limit(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  return static_cast<int>(std::min(
      {limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
       limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / ((block_size + warp - 1) / warp * warp),
       limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / shared_size}));
}

CPU_ENTRY(cuKernelGetAttribute, 12000, int* value, CUfunction_attribute attribute, CUkernel handle,
          CUdevice device) {
  at(value) = get<Kernel>(handle).attribute(attribute, checked_device(device));
}

CPU_ENTRY(cuFuncGetAttribute, 2020, int* value, CUfunction_attribute attribute, CUfunction handle) {
  at(value) = get<Kernel>(handle).attribute(attribute, current_context().device);
}

CPU_ENTRY(cuKernelSetAttribute, 12000, CUfunction_attribute attribute, int value, CUkernel handle,
          CUdevice device) {
  set_attribute(get<Kernel>(handle), attribute, value, checked_device(device));
}

CPU_ENTRY(cuFuncSetAttribute, 9000, CUfunction handle, CUfunction_attribute attribute, int value) {
  set_attribute(get<Kernel>(handle), attribute, value, current_context().device);
}

CPU_ENTRY(cuKernelGetName, 12030, const char** name, CUkernel handle) {
  at(name) = get<Kernel>(handle).code().symbol.c_str();
}

CPU_ENTRY(cuFuncGetName, 12030, const char** name, CUfunction handle) {
  at(name) = get<Kernel>(handle).code().symbol.c_str();
}

CPU_ENTRY(cuKernelGetParamInfo, 12040, CUkernel handle, std::size_t index, std::size_t* offset,
          std::size_t* size) {
  current_context();
  describe_parameter(get<Kernel>(handle), index, offset, size);
}

CPU_ENTRY(cuFuncGetParamInfo, 12040, CUfunction handle, std::size_t index, std::size_t* offset,
          std::size_t* size) {
  describe_parameter(get<Kernel>(handle), index, offset, size);
}

CPU_ENTRY(cuKernelGetParamCount, 13020, CUkernel handle, std::size_t* count) {
  at(count) = get<Kernel>(handle).code().parameters.size();
}

CPU_ENTRY(cuFuncGetParamCount, 13020, CUfunction handle, std::size_t* count) {
  at(count) = get<Kernel>(handle).code().parameters.size();
}

CPU_ENTRY(cuKernelGetFunction, 12000, CUfunction* function, CUkernel handle) {
  current_context();
  at(function) = static_cast<CUfunction>(get<Kernel>(handle).handle());
}

CPU_ENTRY(cuKernelGetLibrary, 12050, CUlibrary* library, CUkernel handle) {
  at(library) = static_cast<CUlibrary>(get<Kernel>(handle).library->handle());
}

CPU_ENTRY(cuFuncGetModule, 11000, CUmodule* module, CUfunction handle) {
  at(module) = static_cast<CUmodule>(get<Kernel>(handle).library->handle());
}

CPU_ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, int* count, CUfunction handle, int block_size,
          std::size_t dynamic_shared_size) {
  require(block_size > 0, "the block size is ", block_size, ", but must be positive");
  at(count) = resident_blocks(get<Kernel>(handle), current_context().device,
                              static_cast<std::size_t>(block_size), dynamic_shared_size);
}

CPU_ENTRY(cuOccupancyMaxPotentialBlockSize, 6050, int* grid_size, int* block_size, CUfunction handle,
          CUoccupancyB2DSize shared_size_for, std::size_t dynamic_shared_size, int block_size_limit) {
  const auto kernel = get<Kernel>(handle).shared_from_this();
  const CUdevice device = current_context().device;
  require(block_size_limit >= 0, "the limit is ", block_size_limit, ", but must not be negative");
  const int warp = device_attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  int largest = kernel->attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, device);
  if (block_size_limit != 0) largest = std::min(largest, block_size_limit);
  int best_size = 0;
  int best_count = 0;
  for (int size = largest; size > 0; size = (size - 1) / warp * warp) {
    if (shared_size_for != nullptr) {
      const Unlocked unlocked;
      dynamic_shared_size = shared_size_for(size);
    }
    const int count = resident_blocks(*kernel, device, static_cast<std::size_t>(size), dynamic_shared_size);
    if (count * size > best_count * best_size) std::tie(best_size, best_count) = std::pair(size, count);
  }
  at(grid_size) = best_count * device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  at(block_size) = best_size;
}

CPU_ENTRY(cuOccupancyAvailableDynamicSMemPerBlock, 10020, std::size_t* size, CUfunction handle, int count,
          int block_size) {
  const Kernel& kernel = get<Kernel>(handle);
  const CUdevice device = current_context().device;
  require(count > 0 && block_size > 0 &&
              count <= resident_blocks(kernel, device, static_cast<std::size_t>(block_size), 0),
          "a multiprocessor cannot hold ", count, " blocks of ", block_size, " threads");
  const std::size_t share =
      limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / static_cast<std::size_t>(count);
  at(size) = std::min(
      share - limit(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK) - kernel.code().static_shared_size,
      static_cast<std::size_t>(kernel.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, device)));
}

}  // namespace cuspid::cpu::driver
