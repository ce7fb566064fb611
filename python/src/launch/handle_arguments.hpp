#pragma once

#include "launch/arguments.hpp"

namespace cuspid::python {

/// The ArgumentReader for a bound handle class whose as_argument() lasts as long as its owner.
template <class T>
std::optional<Argument> read_as_argument(nb::handle object, KernelArguments& arguments) {
  const T* handle = instance<T>(object);
  if (handle == nullptr) return std::nullopt;
  Argument argument = handle->as_argument();
  argument.owner = arguments.hold(*argument.owner);
  return argument;
}

}  // namespace cuspid::python
