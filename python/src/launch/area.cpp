#include "launch/area.hpp"

namespace cuspid::python {

void bind_launch_area(nb::module_& m) {
  bind_arguments(m);
  bind_launch_config(m);
  bind_launch(m);
  bind_occupancy(m);
}

}  // namespace cuspid::python
