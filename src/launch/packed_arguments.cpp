#include "launch/packed_arguments.hpp"

#include "compile/slice_table.hpp"
#include "cuspid/error.hpp"
#include "cuspid/launch.hpp"
#include "cuspid/native/text.hpp"
#include "memory/allocation.hpp"
#include "order/stream_state.hpp"
#include "signature/kernel_types.hpp"

namespace cuspid::detail {
namespace {

[[noreturn, gnu::cold]] void refuse_count(const std::string& kernel, std::size_t expected,
                                          std::size_t given) {
  fail<TypeMismatch>("kernel '", kernel, "' takes ", expected, expected == 1 ? " argument" : " arguments",
                     ", but ", given, given == 1 ? " was" : " were", " given");
}

/// Whether the members of a struct can make a difference to `argument`. Finding them costs a compile.
bool depends_on_layout(const Argument& argument, const Type& type) {
  if (type.kind == ParameterKind::pointer) return argument.kind == Argument::Kind::array;
  return argument.kind != Argument::Kind::raw &&
         (argument.kind != Argument::Kind::structure || argument.record != nullptr);
}

bool is_on_device_of(const Stream& stream, const ArrayFacts& array) {
  if (array.space != MemorySpace::device) return array.space != MemorySpace::host;
  if (device_count() == 1) return array.device_id == 0;
  const auto& context = stream.state().context;
  return array.device_id == (context ? context->state().device : stream.context().state().device);
}

[[gnu::noinline, gnu::cold]] void list_slices(PackedArguments& packed, std::span<const Argument> arguments,
                                              std::size_t argument_size) {
  SliceTable table(packed.bytes(), argument_size);
  packed.for_each_operand([&](const Argument& argument, bool /*only_reads*/) {
    const auto index = static_cast<std::size_t>(
        std::ranges::find(arguments, &argument, [](const Argument& each) { return &each; }) -
        arguments.begin());
    const std::size_t parameter = index < arguments.size() ? index : SIZE_MAX;
    if (argument.kind == Argument::Kind::array) {
      table.add({argument.facts->begin, argument.facts->end - argument.facts->begin, parameter},
                argument.layout);
    } else if (argument.is_buffer) {
      // A resource may have cut it from something larger. The size of borrowed memory may be a guess.
      const Allocation& memory = Allocation::of(*argument.owner);
      if (memory.resource) table.add({reinterpret_cast<std::uintptr_t>(memory.data), memory.size, parameter});
    }
  });
}

}  // namespace

[[gnu::noinline]] void PackedArguments::pack_by_the_rules(KernelState& kernel, const Stream& stream,
                                                          std::size_t index) {
  const LaunchPlan& plan = *kernel.plan_if_made();
  const Argument& argument = arguments_[index];
  std::byte* const out = bytes() + parameters_[index].offset;
  // What a struct makes of an array is known only once it is converted.
  const bool is_plain_array =
      argument.kind == Argument::Kind::array && parameters_[index].kind != ParameterKind::structure;
  KernelTypes& types = *plan.types;
  const bool is_listed = is_plain_array || argument.kind != Argument::Kind::array;
  const Call call{kernel.name, index, stream, inner_operands_, is_listed ? &argument : nullptr};
  convert(argument,
          {call, depends_on_layout(argument, types[index]) ? types.laid_out(index) : types[index], out});
  has_library_ |= !inner_operands_.empty();
}

void PackedArguments::note_writes_to_libraries() const {
  const auto note = [](const Argument& argument) {
    if (argument.kind == Argument::Kind::array && argument.facts->library != nullptr)
      argument.facts->library->note_write(*argument.owner);
  };
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    // Nobody can add `const` to a kernel whose types are unknown.
    if (!parameters_[i].only_reads && !parameters_[i].pointee.type.empty()) note(arguments_[i]);
  }
  for (const InnerOperand& operand : inner_operands_) {
    if (!operand.only_reads) note(*operand.argument);
  }
}

PackedArguments::PackedArguments(KernelState& kernel, const Stream& stream,
                                 std::span<const Argument> arguments)
    : arguments_(arguments) {
  const LaunchPlan& plan = kernel.plan(stream);
  parameters_ = plan.parameters.data();
  if (arguments.size() != plan.stores.size())
    refuse_count(kernel.name, plan.parameters.size(), arguments.size());
  size_ = plan.size;
  if (size_ + DirectStore::width > small_.size()) [[unlikely]]
    large_ = std::make_unique<std::byte[]>(size_ + DirectStore::width);
  std::byte* const bytes = large_ ? large_.get() : small_.data();
  extra_ = {CU_LAUNCH_PARAM_BUFFER_POINTER, bytes, CU_LAUNCH_PARAM_BUFFER_SIZE, &size_, CU_LAUNCH_PARAM_END};
  const DirectStore* store = plan.stores.data();
  for (const Argument& argument : arguments) {
    if ((store++)->try_store(argument, bytes)) [[likely]]
      continue;
    const std::size_t index = store - 1 - plan.stores.data();
    if (argument.kind == Argument::Kind::array && parameters_[index].kind != ParameterKind::structure) {
      const ArrayFacts& array = *argument.facts;
      has_library_ |= array.library != nullptr;
      if (plan.arrays[index].takes(array) && is_on_device_of(stream, array)) [[likely]] {
        std::memcpy(bytes + parameters_[index].offset, &array.data, sizeof array.data);
        continue;
      }
    }
    pack_by_the_rules(kernel, stream, index);
  }
  if (plan.size_before_slices != 0) [[unlikely]]
    list_slices(*this, arguments, plan.size_before_slices);
}

}  // namespace cuspid::detail
