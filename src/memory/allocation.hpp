#pragma once

#include <mutex>

#include "cuspid/buffer.hpp"
#include "loader/entries/memory.hpp"

namespace cuspid::detail {

/// What the copies of a Buffer share.
struct Allocation {
  void* data;
  std::size_t size;
  std::shared_ptr<MemoryResource> resource;
  Stream deallocation_stream;
  Owner owner = nullptr;
  Owner resource_face = nullptr;
  std::mutex stream_mutex{};
  bool is_graph_memory = false;  ///< Its free may be recorded in a capture.

  ~Allocation();
};

inline CUdeviceptr device_pointer(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

/// Throws for a failed allocation; running out of memory is reported with the bytes asked for and free.
void check_allocation(CUresult status, const char* call, std::size_t size, const Stream& stream);

}  // namespace cuspid::detail
