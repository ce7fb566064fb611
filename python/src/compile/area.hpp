#pragma once

#include "common/binding.hpp"
#include "cuspid/program_options.hpp"

namespace cuspid::python {

/// Takes a ProgramOptions, a dict of its fields or None.
ProgramOptions program_options_argument(nb::handle options);

void bind_kernel(nb::module_& m);
void bind_object_code(nb::module_& m);
void bind_program(nb::module_& m);

}  // namespace cuspid::python
