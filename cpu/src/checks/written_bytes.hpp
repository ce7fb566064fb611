#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace cuspid::cpu {

/// What memory holds before its first write. Zeros would hide that it needs one.
inline constexpr std::byte scribble{0x34};

/// Which bytes of some memory have been written.
class WrittenBytes {
 public:
  explicit WrittenBytes(std::size_t size) : size_(size) {}

  [[nodiscard]] bool is_complete() const { return prefix_ == size_; }
  void mark(std::size_t offset, std::size_t count);
  void unmark(std::size_t offset, std::size_t count);
  /// Gives a range the state of one in `source`, which may be this.
  void copy(std::size_t offset, WrittenBytes& source, std::size_t source_offset, std::size_t count);

  /// A flag for each byte, which running kernels set. It lasts as long as the object.
  std::uint8_t* flags();

 private:
  std::size_t size_;
  std::size_t prefix_ = 0;  // Known to be written. Memory that is filled from its start needs no flags.
  std::unique_ptr<std::uint8_t, decltype(&std::free)> flags_{nullptr, &std::free};
};

}  // namespace cuspid::cpu
