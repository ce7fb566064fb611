#include "device/device.hpp"
#include "device/stream.hpp"

namespace cuspid::python {

void bind_device_area(nb::module_& m) {
  bind_context(m);
  bind_event(m);
  bind_stream(m);
  bind_device(m);
}

}  // namespace cuspid::python
