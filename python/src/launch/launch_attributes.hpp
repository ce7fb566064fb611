#pragma once

#include "common/binding.hpp"
#include "cuspid/launch_attributes.hpp"

namespace cuspid::python {

/// Takes None, a LaunchAttributes or a dict of its fields.
std::optional<LaunchAttributes> launch_attributes_argument(nb::handle attributes);

nb::object launch_attributes_object(std::optional<LaunchAttributes> attributes);

}  // namespace cuspid::python
