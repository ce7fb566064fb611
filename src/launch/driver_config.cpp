#include "launch/driver_config.hpp"

#include <mutex>

#include "base/capture.hpp"
#include "compile/kernel_state.hpp"

namespace cuspid::detail {
namespace {

/// Zero if every extent is within [1, 2^31].
std::uint64_t excess(const Dim3& extents) {
  const auto less_one = [](std::int64_t extent) { return static_cast<std::uint64_t>(extent) - 1; };
  return (less_one(extents.x) | less_one(extents.y) | less_one(extents.z)) >> 31;
}

}  // namespace

DriverConfig::DriverConfig(const LaunchConfig& config, const Kernel& kernel, const Stream& stream) {
  const auto require = [&](bool fits) {
    if (!fits) [[unlikely]]
      explain_refusal(CUDA_ERROR_INVALID_VALUE, "launch", config, kernel, stream);
  };
  const auto narrow = [](std::int64_t extent) { return static_cast<unsigned>(extent); };
  require((excess(config.grid) | excess(config.block) | (config.shmem_size >> 31)) == 0);
  Dim3 grid = config.grid;
  config_.attrs = attributes_.data();
  config_.numAttrs = 0;
  if (const auto& cluster = config.cluster) [[unlikely]] {
    require(excess(*cluster) == 0);
    grid = {grid.x * cluster->x, grid.y * cluster->y, grid.z * cluster->z};
    require(excess(grid) == 0);
    add_attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {narrow(cluster->x), narrow(cluster->y),
                                                                       narrow(cluster->z)};
    if (cluster->x * cluster->y > portable_cluster_size / cluster->z)
      opt_into_large_clusters(kernel, stream.device());
  }
  if (config.is_cooperative) [[unlikely]]
    add_attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (config.programmatic_stream_serialization) [[unlikely]] {
    add_attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        .programmaticStreamSerializationAllowed = 1;
  }
  if (config.attributes) [[unlikely]] {
    check_launch_attributes(config, stream);
    add_attributes(*config.attributes);
  }
  config_.gridDimX = narrow(grid.x);
  config_.gridDimY = narrow(grid.y);
  config_.gridDimZ = narrow(grid.z);
  config_.blockDimX = narrow(config.block.x);
  config_.blockDimY = narrow(config.block.y);
  config_.blockDimZ = narrow(config.block.z);
  config_.sharedMemBytes = static_cast<unsigned>(config.shmem_size);
  config_.hStream = stream.native();
  if (config.shmem_size != 0 && config.shmem_size > kernel.state().plan(stream).free_shared_size) {
    opt_into_shared_memory(kernel, config.shmem_size, stream.device());
  }
}

CUlaunchAttributeValue& DriverConfig::add_attribute(CUlaunchAttributeID id) {
  return (attributes_[config_.numAttrs++] = {.id = id}).value;
}

void opt_into_large_clusters(const Kernel& kernel, const Device& device) {
  if (!device.properties().cluster_launch() ||
      kernel.attribute(KernelAttribute::non_portable_cluster_size_allowed, device) != 0) {
    return;
  }
  const RelaxedCaptureScope relaxed;
  CUSPID_CU(cuKernelSetAttribute, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1, kernel.native(),
            device.ordinal());
}

void opt_into_shared_memory(const Kernel& kernel, std::size_t size, const Device& device) {
  const auto is_allowed = [&] {
    return size <=
           static_cast<std::size_t>(kernel.attribute(KernelAttribute::max_dynamic_shared_size_bytes, device));
  };
  if (is_allowed()) return;
  const int most = device.properties().max_shared_memory_per_block_optin() -
                   kernel.attribute(KernelAttribute::shared_size_bytes, device);
  if (size > static_cast<std::size_t>(most)) return;
  static constinit std::mutex raising;  // So that a smaller request never lowers another thread's.
  const std::scoped_lock lock(raising);
  if (is_allowed()) return;
  const RelaxedCaptureScope relaxed;
  CUSPID_CU(cuKernelSetAttribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(size),
            kernel.native(), device.ordinal());
}

}  // namespace cuspid::detail
