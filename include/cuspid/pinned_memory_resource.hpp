#pragma once

#include <optional>

#include "cuspid/memory_pool.hpp"

namespace cuspid {

struct PinnedMemoryResourceOptions {
  bool ipc_enabled = false;                   ///< Allow sharing with other processes.
  std::size_t max_size = 0;                   ///< In bytes; 0 leaves it to the driver.
  std::optional<int> numa_id = std::nullopt;  ///< IPC needs one, and takes the current device's if unset.
};

/// A pool of page-locked host memory that every device can reach.
class CUSPID_API PinnedMemoryResource : public MemoryPool {
 public:
  /// Borrows the host's current pool. Needs driver 13.0.
  PinnedMemoryResource();
  /// Makes a pool of its own.
  explicit PinnedMemoryResource(const PinnedMemoryResourceOptions& options);
  /// Imports another process's pool.
  explicit PinnedMemoryResource(const IpcAllocationHandle& handle);

  [[nodiscard]] bool is_host_accessible() const override { return true; }
  [[nodiscard]] int device_id() const override { return -1; }
  /// -1 without one.
  [[nodiscard]] int numa_id() const noexcept;
};

}  // namespace cuspid
