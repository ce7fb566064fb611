#pragma once

#include <ranges>
#include <type_traits>
#include <vector>

#include "cuspid/buffer.hpp"
#include "cuspid/device.hpp"

namespace cuspid {

/// A Buffer that knows the type of its elements.
template <class T>
class TypedBuffer : public Buffer {
  static_assert(std::is_trivially_copyable_v<T>, "only trivially copyable elements can live on a device");

 public:
  explicit TypedBuffer(Buffer buffer) noexcept : Buffer(std::move(buffer)) {}
  [[nodiscard]] T* data() const noexcept { return static_cast<T*>(native()); }
  [[nodiscard]] std::size_t count() const noexcept { return size() / sizeof(T); }
};

/// Copies host values into new memory on the stream's device.
template <std::ranges::contiguous_range Range>
[[nodiscard]] auto to_device(const Stream& stream, const Range& values) {
  const auto bytes = std::as_bytes(std::span(values));
  TypedBuffer<std::ranges::range_value_t<Range>> buffer(stream.device().allocate(bytes.size(), stream));
  buffer.upload(bytes, stream);
  return buffer;
}

/// Waits for the work on `stream` and returns the buffer's values.
template <class T>
[[nodiscard]] std::vector<T> to_host(const Stream& stream, const TypedBuffer<T>& buffer) {
  std::vector<T> values(buffer.count());
  buffer.download(std::as_writable_bytes(std::span(values)), stream);
  return values;
}

}  // namespace cuspid
