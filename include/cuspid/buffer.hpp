#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cuspid/handle.hpp"
#include "cuspid/memory_resource.hpp"
#include "cuspid/stream.hpp"

namespace cuspid {

namespace detail {
struct Allocation;
}

/// A range of memory, on a device or on the host. native() is its address.
class CUSPID_API Buffer : public Handle<Buffer, detail::Allocation, void*> {
 public:
  static constexpr const char* class_name = "Buffer";

  /// Takes over memory of `resource`, which gets it back on `stream` when the last copy goes.
  static Buffer adopt(void* data, std::size_t size, std::shared_ptr<MemoryResource> resource,
                      const Stream& stream);
  /// Wraps memory that it never frees, keeping `owner` alive.
  static Buffer borrow(void* data, std::size_t size, Owner owner = nullptr);

  /// In bytes; 0 once closed.
  [[nodiscard]] std::size_t size() const noexcept { return is_closed() ? 0 : size_; }

  /// Queues a copy of the whole buffer. The sizes must be equal.
  void copy_from(const Buffer& source, const Stream& stream) const;
  void copy_to(const Buffer& destination, const Stream& stream) const {
    destination.copy_from(*this, stream);
  }

  /// Copies from or to ordinary host memory of the same size, after the work on `stream`, and waits.
  void upload(std::span<const std::byte> source, const Stream& stream) const;
  void download(std::span<std::byte> destination, const Stream& stream) const;

  /// Queues a fill with a pattern of 1, 2 or 4 bytes, which must divide the size.
  void fill(std::span<const std::byte> pattern, const Stream& stream) const;
  void fill(std::uint8_t value, const Stream& stream) const {
    fill(std::as_bytes(std::span(&value, 1)), stream);
  }

  /// Orders the eventual free after the work on `stream`, instead of the stream it was allocated on.
  void set_deallocation_stream(const Stream& stream) const;
  using Handle::close;
  void close(const Stream& deallocation_stream);

  /// Null for borrowed memory and once closed.
  [[nodiscard]] std::shared_ptr<MemoryResource> memory_resource() const;
  /// What borrow() was given to keep alive.
  [[nodiscard]] const Owner& owner() const;
  /// The object through which a language binding shows the resource, kept alive until after the free.
  [[nodiscard]] Owner& resource_face() const;

  /// The ordinal of the device that holds the memory, or -1.
  [[nodiscard]] int device_id() const;
  [[nodiscard]] bool is_device_accessible() const;
  [[nodiscard]] bool is_host_accessible() const;
  [[nodiscard]] bool is_managed() const;

  friend bool operator==(const Buffer& a, const Buffer& b) noexcept {
    return static_cast<const Handle&>(a) == static_cast<const Handle&>(b) && a.size_ == b.size_;
  }

 private:
  Buffer(std::shared_ptr<detail::Allocation> allocation, void* data, std::size_t size) noexcept
      : Handle(std::move(allocation), data), size_(size) {}

  std::size_t size_;
};

}  // namespace cuspid
