#include "launch/packed_arguments.hpp"

#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "launch/array_arguments.hpp"
#include "memory/allocation.hpp"

namespace cuspid::detail {
namespace {

[[noreturn, gnu::cold]] void refuse_count(const std::string& kernel, std::size_t expected,
                                          std::size_t given) {
  fail<TypeMismatch>("kernel '", kernel, "' takes ", expected, expected == 1 ? " argument" : " arguments",
                     ", but ", given, given == 1 ? " was" : " were", " given");
}

/// Returns whether the launch must be ordered with the library that the argument comes from.
[[gnu::noinline]] bool pack_by_the_rules(KernelState& kernel, const Stream& stream, const Argument& argument,
                                         std::size_t index, std::byte* bytes) {
  const LaunchPlan& plan = kernel.plan(stream);
  const Parameter& parameter = plan.parameters[index];
  if (argument.kind != Argument::Kind::array) {
    pack_argument(argument, parameter, bytes + parameter.offset, kernel.name, index);
    return false;
  }
  const ArrayFacts& array = *argument.facts;
  const Argument address = Argument::from(array.data);
  if (!plan.stores[index].try_store(address, bytes))
    pack_argument(address, parameter, bytes + parameter.offset, kernel.name, index);
  check_array(array, parameter, plan.elements[index], stream, kernel.name, index);
  return array.producer || array.outlives_work;
}

}  // namespace

PackedArguments::PackedArguments(KernelState& kernel, const Stream& stream,
                                 std::span<const Argument> arguments) {
  const LaunchPlan& plan = kernel.plan(stream);
  if (arguments.size() != plan.stores.size())
    refuse_count(kernel.name, plan.parameters.size(), arguments.size());
  size_ = plan.size;
  if (size_ + DirectStore::width > small_.size()) [[unlikely]]
    large_ = std::make_unique<std::byte[]>(size_ + DirectStore::width);
  std::byte* const bytes = large_ ? large_.get() : small_.data();
  extra_ = {CU_LAUNCH_PARAM_BUFFER_POINTER, bytes, CU_LAUNCH_PARAM_BUFFER_SIZE, &size_, CU_LAUNCH_PARAM_END};
  const DirectStore* store = plan.stores.data();
  CUstream handle = stream.native();
  for (const Argument& argument : arguments) {
    if (argument.is_buffer) Allocation::of(*argument.owner).note_use(handle);
    if (!(store++)->try_store(argument, bytes)) [[unlikely]]
      needs_ordering_ |= pack_by_the_rules(kernel, stream, argument, &argument - arguments.data(), bytes);
  }
}

}  // namespace cuspid::detail
