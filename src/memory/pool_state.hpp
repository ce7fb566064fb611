#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "cuspid/memory_pool.hpp"
#include "memory/allocation.hpp"

namespace cuspid::detail {

/// An allocation of another process. The driver maps it once however often it is imported, so only the last
/// of its buffers may free it.
struct ImportedAllocation {
  std::size_t size;
  std::vector<IpcPayload> payloads = {};  ///< Those it was imported by.
  std::size_t buffers = 0;
  std::vector<Event> last_uses = {};  ///< Of the buffers already gone.
};

struct PoolState {
  enum class Origin : std::uint8_t { borrowed, created, imported };

  Origin origin;
  std::optional<Location> location;
  bool is_ipc_enabled = false;
  std::size_t max_size = 0;
  CUmemoryPool handle = nullptr;

  std::mutex import_mutex{};
  std::map<void*, ImportedAllocation> imports{};
  std::map<IpcPayload, void*> import_addresses{};
  /// The driver leaks a file descriptor if an imported pool is destroyed before its frees are waited for.
  std::vector<Event> import_frees{};

  static std::unique_ptr<PoolState> borrow(CUmemoryPool pool, std::optional<Location> location);
  static std::unique_ptr<PoolState> create(CUmemAllocationType type, std::optional<Location> location,
                                           bool ipc_enabled = false, std::size_t max_size = 0);
  static std::unique_ptr<PoolState> import(const IpcAllocationHandle& shared, Location location);
  ~PoolState();

  void release_import(void* data, const Stream& stream);
};

/// The NUMA node nearest the current device. `purpose` ends the error raised if there is none.
int nearest_numa_node(const char* purpose);

}  // namespace cuspid::detail
