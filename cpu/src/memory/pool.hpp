#pragma once

#include <algorithm>
#include <map>

#include "memory/allocation.hpp"

namespace cuspid::cpu::driver {

/// Keeps a pool's accounts. Its allocations are mapped one by one all the same, so that each has guards.
struct Pool final : Handled<Pool, CUmemoryPool> {
  static constexpr auto noun = "memory pool";
  static constexpr auto bad_handle = CUDA_ERROR_INVALID_VALUE;

  struct Gauge {
    std::size_t current = 0;
    std::size_t high = 0;
    void set(std::size_t value) { high = std::max(high, current = value); }
    /// `value` is what the caller sets the attribute to.
    void reset_high(const void* value) {
      require(at(static_cast<const cuuint64_t*>(value)) == 0, "a high-water mark can only be set to 0");
      high = current;
    }
  };

  explicit Pool(const CUmemPoolProps& checked_properties);
  ~Pool() override;

  [[nodiscard]] MemoryKind kind() const;
  [[nodiscard]] CUmemAccess_flags access(const CUmemLocation& location) const;

  void take(std::size_t size);
  void give_back(std::size_t size) { used.current -= size; }
  void trim(std::size_t size_to_keep);

  const CUmemPoolProps properties;
  Gauge used;
  Gauge reserved;
  std::uint64_t release_threshold = 0;
  std::map<CUmemPool_attribute, int> reuse_policies;
  std::map<CUdevice, CUmemAccess_flags> granted;
  bool is_default = false;
};

/// The pool that cuMemAllocAsync uses.
Pool& current_pool(CUdevice device);

/// Returns `location` with the fields that its type ignores cleared, or fails.
CUmemLocation checked_location(CUmemLocation location);

void claim_device_memory(CUdevice device, std::size_t size);
void return_device_memory(CUdevice device, std::size_t size);

}  // namespace cuspid::cpu::driver
