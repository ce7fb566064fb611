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

unsigned narrow(std::int64_t extent) { return static_cast<unsigned>(extent); }

void require(bool fits, const LaunchConfig& config, const Kernel& kernel, const Stream& stream) {
  if (!fits) [[unlikely]]
    explain_refusal(CUDA_ERROR_INVALID_VALUE, "launch", config, kernel, stream);
}

}  // namespace

DriverConfig::DriverConfig(const LaunchConfig& config, const Kernel& kernel, const Stream& stream) {
  require((excess(config.grid) | excess(config.block) | (config.shmem_size >> 31)) == 0, config, kernel,
          stream);
  config_ = {narrow(config.grid.x),
             narrow(config.grid.y),
             narrow(config.grid.z),
             narrow(config.block.x),
             narrow(config.block.y),
             narrow(config.block.z),
             static_cast<unsigned>(config.shmem_size),
             stream.Handle::checked_native(),
             attributes_.data(),
             0};
  if (config.cluster || config.is_cooperative || config.programmatic_stream_serialization ||
      config.attributes) [[unlikely]] {
    add_features(config, kernel, stream);
  }
  if (config.shmem_size != 0 && config.shmem_size > kernel.state().plan(stream).free_shared_size) [[unlikely]]
    opt_into_shared_memory(kernel, config.shmem_size, stream.device());
}

void DriverConfig::add_features(const LaunchConfig& config, const Kernel& kernel, const Stream& stream) {
  if (const auto& cluster = config.cluster) {
    require(excess(*cluster) == 0, config, kernel, stream);
    const Dim3 grid(config.grid.x * cluster->x, config.grid.y * cluster->y, config.grid.z * cluster->z);
    require(excess(grid) == 0, config, kernel, stream);
    config_.gridDimX = narrow(grid.x);
    config_.gridDimY = narrow(grid.y);
    config_.gridDimZ = narrow(grid.z);
    add_attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {narrow(cluster->x), narrow(cluster->y),
                                                                       narrow(cluster->z)};
    if (cluster->x * cluster->y > portable_cluster_size / cluster->z)
      opt_into_large_clusters(kernel, stream.device());
  }
  if (config.is_cooperative) add_attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (config.programmatic_stream_serialization) {
    add_attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        .programmaticStreamSerializationAllowed = 1;
  }
  if (config.attributes) {
    check_launch_attributes(config, stream);
    add_attributes(*config.attributes);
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
  static std::mutex raising;  // So that a smaller request never lowers another thread's.
  const std::scoped_lock lock(raising);
  if (is_allowed()) return;
  const RelaxedCaptureScope relaxed;
  CUSPID_CU(cuKernelSetAttribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(size),
            kernel.native(), device.ordinal());
}

}  // namespace cuspid::detail
