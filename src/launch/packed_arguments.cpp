#include "launch/packed_arguments.hpp"

#include <cfloat>
#include <cmath>
#include <cstring>

#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"

namespace cuspid::detail {
namespace {

template <class T>
bool store(std::byte* out, T value) {
  std::memcpy(out, &value, sizeof value);
  return true;
}

/// Handles nearly every real argument in a few instructions, with the result that pack_argument gives.
[[gnu::always_inline]] inline bool pack_common_argument(const Argument& argument, const Parameter& parameter,
                                                        std::byte* out) {
  using enum ParameterKind;
  if (argument.kind == Argument::Kind::floating) {
    if (parameter.kind != floating) return false;
    if (parameter.size == 8) return store(out, argument.real);
    return parameter.size == 4 && std::fabs(argument.real) <= FLT_MAX &&
           store(out, static_cast<float>(argument.real));
  }
  const bool wants_integer =
      parameter.kind == integer || parameter.kind == signed_integer || parameter.kind == unsigned_integer;
  if (argument.kind == Argument::Kind::pointer) {
    return parameter.size == 8 && (wants_integer || parameter.kind == pointer) && store(out, argument.bits);
  }
  if (argument.kind != Argument::Kind::signed_integer && argument.kind != Argument::Kind::unsigned_integer)
    return false;
  if (parameter.size == 8) {
    return (wants_integer || parameter.kind == pointer) && argument.bits >> 63 == 0 &&
           store(out, argument.bits);
  }
  return parameter.size == 4 && wants_integer && argument.bits >> 31 == 0 &&
         store(out, static_cast<std::uint32_t>(argument.bits));
}

[[noreturn, gnu::cold]] void refuse_count(const std::string& kernel, std::size_t expected,
                                          std::size_t given) {
  fail<TypeMismatch>("kernel '", kernel, "' takes ", expected, expected == 1 ? " argument" : " arguments",
                     ", but ", given, given == 1 ? " was" : " were", " given");
}

}  // namespace

PackedArguments::PackedArguments(KernelState& kernel, const Stream& stream,
                                 std::span<const Argument> arguments) {
  const LaunchPlan& plan = kernel.plan(stream);
  if (arguments.size() != plan.parameters.size())
    refuse_count(kernel.name, plan.parameters.size(), arguments.size());
  size_ = plan.size;
  if (size_ > small_.size()) [[unlikely]]
    large_ = std::make_unique<std::byte[]>(size_);
  std::byte* const bytes = large_ ? large_.get() : small_.data();
  extra_ = {CU_LAUNCH_PARAM_BUFFER_POINTER, bytes, CU_LAUNCH_PARAM_BUFFER_SIZE, &size_, CU_LAUNCH_PARAM_END};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = plan.parameters[i];
    if (!pack_common_argument(arguments[i], parameter, bytes + parameter.offset)) [[unlikely]] {
      pack_argument(arguments[i], parameter, bytes + parameter.offset, kernel.name, i);
    }
  }
}

}  // namespace cuspid::detail
