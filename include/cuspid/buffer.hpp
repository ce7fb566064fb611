#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cuspid/array_facts.hpp"
#include "cuspid/handle.hpp"
#include "cuspid/memory_resource.hpp"
#include "cuspid/stream.hpp"

namespace cuspid {

namespace detail {
struct Allocation;
/// Throws std::out_of_range unless the slice lies within `available`.
CUSPID_API void check_slice(std::size_t first, std::size_t length, std::size_t available, const char* unit);
}  // namespace detail

/// A range of memory, on a device or on the host. native() is its address.
class CUSPID_API Buffer : public Handle<Buffer, detail::Allocation, void*> {
 public:
  static constexpr const char* class_name = "Buffer";

  /// Takes over memory of `resource`, which gets it back on `stream` when the last copy goes.
  static Buffer adopt(void* data, std::size_t size, std::shared_ptr<MemoryResource> resource, Stream stream);
  /// Wraps memory that it never frees, keeping `owner` alive.
  static Buffer borrow(void* data, std::size_t size, Owner owner = nullptr);
  /// Page-locks host memory, keeping `owner` alive, so that devices can reach it and copies need not wait.
  /// The last copy waits for the work on `stream` and unlocks it.
  static Buffer pin(std::span<std::byte> memory, const Stream& stream, Owner owner = nullptr);

  /// In bytes; 0 once closed.
  [[nodiscard]] std::size_t size() const noexcept { return is_closed() ? 0 : size_; }

  /// Shares in `size` bytes from `offset` on.
  [[nodiscard]] Buffer slice(std::size_t offset, std::size_t size) const;
  /// The memory, for the host to read and write. Throws ExchangeError if it cannot.
  [[nodiscard]] std::span<std::byte> host_bytes() const;

  /// Queues a copy of the whole buffer. The sizes must be equal.
  void copy_from(const Buffer& source, const Stream& stream) const;
  void copy_to(const Buffer& destination, const Stream& stream) const {
    destination.copy_from(*this, stream);
  }

  /// Copies from or to ordinary host memory of the same size, after the work on `stream`, and waits. Large
  /// copies go through pinned memory on several threads.
  void upload(std::span<const std::byte> source, const Stream& stream) const;
  void download(std::span<std::byte> destination, const Stream& stream) const;

  /// Queues a fill with a pattern of 1, 2 or 4 bytes, which must divide the size.
  void fill(std::span<const std::byte> pattern, const Stream& stream) const;
  void fill(std::uint8_t value, const Stream& stream) const;

  /// Makes `consumer` wait for the work queued on the memory so far: that of its own stream, or of the
  /// whole context once a copy, fill or launch has used it on another.
  void order_before(const Stream& consumer) const;

  /// Orders the eventual free after the work on `stream`, instead of the stream it was allocated on.
  void set_deallocation_stream(const Stream& stream) const;
  using Handle::close;
  void close(const Stream& deallocation_stream);

  /// Null for borrowed memory and once closed.
  [[nodiscard]] std::shared_ptr<MemoryResource> memory_resource() const;
  /// What borrow() was given to keep alive.
  [[nodiscard]] const Owner& owner() const;
  /// The object through which a language binding shows the resource, kept alive until after the free.
  using Face = std::unique_ptr<void, void (*)(void*)>;
  [[nodiscard]] Face& resource_face() const;

  /// The ordinal of the device that holds the memory, or -1.
  [[nodiscard]] int device_id() const;
  [[nodiscard]] bool is_device_accessible() const;
  [[nodiscard]] bool is_host_accessible() const;
  [[nodiscard]] bool is_managed() const;
  /// Its address, space and device. Throws ExchangeError for memory that nothing can reach.
  [[nodiscard]] ArrayFacts facts() const;

  friend bool operator==(const Buffer& a, const Buffer& b) noexcept {
    return static_cast<const Handle&>(a) == static_cast<const Handle&>(b) && a.size_ == b.size_;
  }

  /// For the library's own use.
  Buffer(std::shared_ptr<detail::Allocation> allocation, void* data, std::size_t size) noexcept
      : Handle(std::move(allocation), data), size_(size) {}

 private:
  std::size_t size_;
};

}  // namespace cuspid
