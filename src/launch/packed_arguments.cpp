#include "launch/packed_arguments.hpp"

#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"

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
    if (!stores[i].try_store(arguments[i], bytes)) [[unlikely]] {
      const Parameter& parameter = plan.parameters[i];
      pack_argument(arguments[i], parameter, bytes + parameter.offset, kernel.name, i);
    }
  }
}

}  // namespace cuspid::detail
