#pragma once

#include "cuspid/kernel.hpp"

namespace cuspid {

struct BlockSizeAdvice {
  int min_grid_size;  ///< The fewest blocks that fill the device.
  int max_block_size;
};

/// How a kernel fills a device. Sizes of shared memory mean the dynamic part, in bytes.
class CUSPID_API Occupancy {
 public:
  using SharedSizeOfBlock = std::size_t (*)(int block_size);

  explicit Occupancy(Kernel kernel, const Device& device = Device())
      : kernel_(std::move(kernel)), device_(device) {}

  [[nodiscard]] int max_active_blocks_per_multiprocessor(int block_size, std::size_t shared_size) const;
  [[nodiscard]] std::size_t available_dynamic_shared_memory_per_block(int blocks_per_multiprocessor,
                                                                      int block_size) const;
  /// A `block_size_limit` of 0 sets none.
  [[nodiscard]] BlockSizeAdvice max_potential_block_size(std::size_t shared_size,
                                                         int block_size_limit = 0) const;
  [[nodiscard]] BlockSizeAdvice max_potential_block_size_by(SharedSizeOfBlock shared_size,
                                                            int block_size_limit = 0) const;

  /// These two answer for the stream's device.
  [[nodiscard]] int max_potential_cluster_size(const LaunchConfig& config, const Stream& stream) const;
  [[nodiscard]] int max_active_clusters(const LaunchConfig& config, const Stream& stream) const;

 private:
  Kernel kernel_;
  Device device_;
};

}  // namespace cuspid
