#include "memory/resource.hpp"

namespace cuspid::python {

void bind_memory_area(nb::module_& m) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const ExchangeError& error) {
      PyErr_SetString(PyExc_BufferError, error.what());
    }
  });
  bind_buffer(m);
  bind_copies(m);
  bind_resources(m);
  bind_ipc_members();
}

}  // namespace cuspid::python
