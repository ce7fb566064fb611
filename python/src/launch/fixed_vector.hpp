#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace cuspid::python {

/// A vector whose capacity is set once, so its items never move. Up to `Inline` of them live on the stack.
template <class T, std::size_t Inline>
class FixedVector {
 public:
  explicit FixedVector(std::size_t capacity)
      : capacity_(capacity),
        items_(capacity <= Inline ? reinterpret_cast<T*>(storage_) : std::allocator<T>().allocate(capacity)) {
  }
  FixedVector(const FixedVector&) = delete;
  FixedVector& operator=(const FixedVector&) = delete;
  ~FixedVector() {
    std::destroy_n(items_, size_);
    if (capacity_ > Inline) std::allocator<T>().deallocate(items_, capacity_);
  }

  template <class Value>
  T& push_back(Value&& value) {
    T* item = std::construct_at(items_ + size_, std::forward<Value>(value));
    ++size_;
    return *item;
  }

  /// Appends `make(value)` for each of `values`, built in place: a copy would read it back in other widths
  /// than it was written in, which stalls the processor.
  template <class Values, class Make>
  [[gnu::always_inline]] void append(const Values& values, Make make) {
    T* item = items_ + size_;
    for (const auto& value : values) {
      new (item++) T(make(value));
      ++size_;
    }
  }

  [[nodiscard]] std::span<T> items() const noexcept { return {items_, size_}; }

 private:
  std::size_t capacity_;
  std::size_t size_ = 0;
  T* items_;
  alignas(T) std::byte storage_[Inline * sizeof(T)];
};

}  // namespace cuspid::python
