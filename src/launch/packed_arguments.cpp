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
  const DirectStore* const stores = plan.stores.data();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (argument.is_buffer) Allocation::of(*argument.owner).note_use(stream.native());
    if (stores[i].try_store(argument, bytes)) [[likely]]
      continue;
    const Parameter& parameter = plan.parameters[i];
    if (argument.kind != Argument::Kind::array) {
      pack_argument(argument, parameter, bytes + parameter.offset, kernel.name, i);
      continue;
    }
    const ArrayFacts& array = *argument.facts;
    const Argument address = Argument::from(array.data);
    if (!stores[i].try_store(address, bytes))
      pack_argument(address, parameter, bytes + parameter.offset, kernel.name, i);
    check_array(array, parameter, plan.elements[i], stream, kernel.name, i);
    needs_ordering_ = needs_ordering_ || array.producer || array.outlives_work;
  }
}

}  // namespace cuspid::detail
