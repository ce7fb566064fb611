#pragma once

#include "common/binding.hpp"
#include "cuspid/buffer.hpp"

namespace cuspid::python {

/// The library's resource inside one of the package's MemoryResource classes, as their `_native`. A bound
/// class cannot have a Python base, which MemoryResource must be for users to subclass it freely.
struct NativeResource {
  std::shared_ptr<MemoryResource> resource;
};

/// Lets the library use a MemoryResource written in Python.
std::shared_ptr<MemoryResource> adapt_resource(nb::handle resource);

/// The Python MemoryResource that `buffer` came from, or None.
nb::handle resource_object(const Buffer& buffer);

void bind_buffer(nb::module_& m);
void bind_resources(nb::module_& m);

}  // namespace cuspid::python
