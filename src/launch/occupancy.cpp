#include "cuspid/occupancy.hpp"

#include "base/context_state.hpp"
#include "launch/driver_config.hpp"

namespace cuspid {
namespace {

BlockSizeAdvice advise_block_size(const Kernel& kernel, const Device& device,
                                  Occupancy::SharedSizeOfBlock size_of_block, std::size_t shared_size,
                                  int limit) {
  const detail::ContextScope scope(device.context());
  detail::opt_into_shared_memory(kernel, shared_size, device);
  BlockSizeAdvice advice{};
  CUSPID_CU(cuOccupancyMaxPotentialBlockSize, &advice.min_grid_size, &advice.max_block_size,
            detail::as_function(kernel), size_of_block, shared_size, limit);
  return advice;
}

}  // namespace

int Occupancy::max_active_blocks_per_multiprocessor(int block_size, std::size_t shared_size) const {
  const detail::ContextScope scope(device_.context());
  detail::opt_into_shared_memory(kernel_, shared_size, device_);  // As the launch will.
  int blocks = 0;
  CUSPID_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, detail::as_function(kernel_), block_size,
            shared_size);
  return blocks;
}

std::size_t Occupancy::available_dynamic_shared_memory_per_block(int blocks_per_multiprocessor,
                                                                 int block_size) const {
  const detail::ContextScope scope(device_.context());
  std::size_t size = 0;
  CUSPID_CU(cuOccupancyAvailableDynamicSMemPerBlock, &size, detail::as_function(kernel_),
            blocks_per_multiprocessor, block_size);
  return size;
}

BlockSizeAdvice Occupancy::max_potential_block_size(std::size_t shared_size, int block_size_limit) const {
  return advise_block_size(kernel_, device_, nullptr, shared_size, block_size_limit);
}

BlockSizeAdvice Occupancy::max_potential_block_size_by(SharedSizeOfBlock shared_size,
                                                       int block_size_limit) const {
  return advise_block_size(kernel_, device_, shared_size, 0, block_size_limit);
}

int Occupancy::max_potential_cluster_size(const LaunchConfig& config, const Stream& stream) const {
  const detail::ContextScope scope(stream.context());
  int size = 0;
  CUSPID_CU(cuOccupancyMaxPotentialClusterSize, &size, detail::as_function(kernel_),
            detail::DriverConfig(config, kernel_, stream).get());
  return size;
}

int Occupancy::max_active_clusters(const LaunchConfig& config, const Stream& stream) const {
  const detail::ContextScope scope(stream.context());
  int clusters = 0;
  CUSPID_CU(cuOccupancyMaxActiveClusters, &clusters, detail::as_function(kernel_),
            detail::DriverConfig(config, kernel_, stream).get());
  return clusters;
}

}  // namespace cuspid
