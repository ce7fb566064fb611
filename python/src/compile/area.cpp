#include "compile/area.hpp"

namespace cuspid::python {

void bind_compile_area(nb::module_& m) {
  bind_kernel(m);
  bind_object_code(m);
  bind_program(m);
}

}  // namespace cuspid::python
