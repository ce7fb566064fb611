#pragma once

#include "view/view.hpp"

namespace cuspid::python {

/// Describes an array of exactly CuPy's class; nothing for another object. CuPy has no C exchange table,
/// and its `__cuda_array_interface__` takes a third as long as a launch, so this reads its attributes.
std::optional<ArrayFacts> cupy_facts(nb::handle array);

}  // namespace cuspid::python
