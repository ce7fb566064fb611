#pragma once

#include <array>
#include <memory>
#include <span>

#include "compile/kernel_state.hpp"
#include "cuspid/argument.hpp"
#include "launch/conversion.hpp"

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

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Tells other libraries of their arrays that the kernel is known to write.
  void note_writes() const {
    if (has_library_) note_writes_to_libraries();
  }

  /// Calls `visit(argument, only_reads)` for whatever gives the kernel memory or has an owner: each array,
  /// Buffer, texture or tensor map, also among the members of a struct. An array whose values were copied
  /// into a vector type is none. The arguments must still be there.
  template <class Visit>
  [[gnu::always_inline]] void for_each_operand(const Visit& visit) const {
    const Parameter* parameter = parameters_;
    for (const Argument& argument : arguments_) {
      // Each call is inlined for what its condition tells, so the usual two cost a few instructions.
      if (argument.is_buffer && argument.kind == Argument::Kind::pointer) {  // NOLINT(bugprone-branch-clone)
        visit(argument, parameter->only_reads);
      } else if (argument.kind == Argument::Kind::array) {
        if (parameter->kind != ParameterKind::structure) visit(argument, parameter->only_reads);
      } else if (argument.owner != nullptr && argument.kind != Argument::Kind::members) [[unlikely]] {
        visit(argument, parameter->only_reads);
      }
      ++parameter;
    }
    for (const InnerOperand& operand : inner_operands_) visit(*operand.argument, operand.only_reads);
  }

 private:
  void pack_by_the_rules(KernelState& kernel, const Stream& stream, std::size_t index);
  void note_writes_to_libraries() const;

  std::span<const Argument> arguments_;
  const Parameter* parameters_;
  std::vector<InnerOperand> inner_operands_;
  std::size_t size_;
  bool has_library_ = false;
  std::array<void*, 5> extra_;
  std::unique_ptr<std::byte[]> large_;
  alignas(64) std::array<std::byte, 4096 + DirectStore::width> small_;
};

}  // namespace cuspid::detail
