#include "memory/resource.hpp"

namespace cuspid::python {

void bind_memory_area(nb::module_& m) {
  bind_buffer(m);
  bind_resources(m);
}

}  // namespace cuspid::python
