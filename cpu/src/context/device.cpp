// The devices. Their limits are those of compute capability 8.0, the last generation without clusters.

#include "context/device.hpp"

#include <climits>
#include <cstdio>
#include <cstring>

#include "driver/entry.hpp"
#include "driver/settings.hpp"

namespace cuspid::cpu::driver {
namespace {

// Fixed, so that a program takes the same path on every machine.
constexpr int multiprocessor_count = 4;

void write_text(const std::string& text, char* buffer, int size) {
  require(size > 0, "the buffer's size is ", size, ", but must be positive");
  std::snprintf(&at(buffer), static_cast<std::size_t>(size), "%s", text.c_str());
}

int pci_bus(CUdevice device) { return device + 1; }

}  // namespace

CUdevice checked_device(CUdevice device) {
  if (device < 0 || device >= settings().device_count) {
    fail(CUDA_ERROR_INVALID_DEVICE, "there is no device ", device, "; CUSPID_CPU_DEVICES is ",
         settings().device_count);
  }
  return device;
}

int device_attribute(CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return 8;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return multiprocessor_count;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
    case CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT: return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return INT_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return 2048;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return 163 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return 164 << 10;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return 1 << 10;
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return 64 << 10;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 1 << 20;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:  // In kHz: clock64() counts nanoseconds.
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return 1'000'000;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT:
    case CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT: return 256;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT:
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: return 2;
    case CU_DEVICE_ATTRIBUTE_NUMA_ID: return -1;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_OVERLAP:
    case CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: return 1;
    default: return 0;
  }
}

CPU_ENTRY(cuDeviceGetCount, 2000, int* count) { at(count) = settings().device_count; }
CPU_ENTRY(cuDeviceGet, 2000, CUdevice* device, int ordinal) { at(device) = checked_device(ordinal); }

CPU_ENTRY(cuDeviceGetAttribute, 2000, int* value, CUdevice_attribute attribute, CUdevice device) {
  checked_device(device);
  require(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, "there is no device attribute ", attribute);
  at(value) = attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? pci_bus(device) : device_attribute(attribute);
}

CPU_ENTRY(cuDeviceGetName, 2000, char* name, int size, CUdevice device) {
  checked_device(device);
  write_text("cuspid CPU device", name, size);
}

CPU_ENTRY(cuDeviceGetUuid, 9020, CUuuid* uuid, CUdevice device) {
  std::memcpy(at(uuid).bytes, "cuspid CPU dev ", sizeof uuid->bytes);
  uuid->bytes[sizeof uuid->bytes - 1] = static_cast<char>(checked_device(device));
}

CPU_ENTRY(cuDeviceGetPCIBusId, 4010, char* id, int size, CUdevice device) {
  const int bus = pci_bus(checked_device(device));
  write_text(text_of("0000:", std::hex, std::uppercase, bus / 16, bus % 16, ":00.0"), id, size);
}

CPU_ENTRY(cuDeviceTotalMem, 3020, std::size_t* size, CUdevice device) {
  checked_device(device);
  at(size) = settings().memory_size;
}

CPU_ENTRY(cuDeviceCanAccessPeer, 4000, int* can_access, CUdevice device, CUdevice peer) {
  at(can_access) = checked_device(device) != checked_device(peer);
}

}  // namespace cuspid::cpu::driver
