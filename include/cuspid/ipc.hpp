#pragma once

// What one process hands another so that they share a pool, a buffer or an event.

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "cuspid/export.hpp"

namespace cuspid {

/// Owns the file descriptor of an exported pool. Send it over a Unix socket.
class CUSPID_API IpcAllocationHandle {
 public:
  explicit IpcAllocationHandle(int descriptor) noexcept : descriptor_(descriptor) {}
  IpcAllocationHandle(IpcAllocationHandle&& other) noexcept : descriptor_(other.release()) {}
  IpcAllocationHandle& operator=(IpcAllocationHandle other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~IpcAllocationHandle();

  [[nodiscard]] int get() const noexcept { return descriptor_; }
  /// Leaves closing it to the caller.
  [[nodiscard]] int release() noexcept { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
};

/// The driver's opaque name for an allocation or an event.
using IpcPayload = std::array<std::byte, 64>;

/// Plain bytes, which can be sent by any means.
struct IpcBufferDescriptor {
  IpcPayload payload;
  std::uint64_t size;
  std::uint64_t offset;  ///< Of a slice, in its allocation.
};

/// Plain bytes, which can be sent by any means.
struct IpcEventDescriptor {
  IpcPayload payload;
  bool blocking_sync;
};

}  // namespace cuspid
