#pragma once

#include <array>
#include <memory>
#include <span>

#include "compile/kernel_state.hpp"
#include "cuspid/argument.hpp"

namespace cuspid::detail {

/// A kernel's arguments, checked, converted and laid out as the driver copies them. Launches and graph nodes
/// both use it.
class PackedArguments {
 public:
  /// `stream` names the context in which a kernel not used before is loaded.
  PackedArguments(KernelState& kernel, const Stream& stream, std::span<const Argument> arguments);
  PackedArguments(const PackedArguments&) = delete;
  PackedArguments& operator=(const PackedArguments&) = delete;
  ~PackedArguments() = default;

  /// For the driver's `extra` argument, which it copies in one piece; an array of pointers is slower.
  [[nodiscard]] void** extra() noexcept { return size_ == 0 ? nullptr : extra_.data(); }
  [[nodiscard]] std::byte* bytes() noexcept { return large_ ? large_.get() : small_.data(); }

  /// Whether an array of another library is among the arguments.
  [[nodiscard]] bool needs_ordering() const noexcept { return needs_ordering_; }

 private:
  std::size_t size_;
  bool needs_ordering_ = false;
  std::array<void*, 5> extra_;
  std::unique_ptr<std::byte[]> large_;
  alignas(64) std::array<std::byte, 4096 + DirectStore::width> small_;
};

/// Converts one argument into `out`, which has room for `parameter.size` bytes.
void pack_argument(const Argument& argument, const Parameter& parameter, std::byte* out,
                   const std::string& kernel, std::size_t index);

}  // namespace cuspid::detail
