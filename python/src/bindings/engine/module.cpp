// cuspid.bindings._engine: all the marshalling of the bindings. The generated tables are calls of the
// factories bound here, which _internal/_module.py makes when a function or class is first used.

#include <cufile.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include "bindings/engine/driver_entries.hpp"
#include "bindings/engine/parameter.hpp"
#include "bindings/engine/structure.hpp"
#include "common/gil.hpp"
#include "cuspid/native/library_search.hpp"
#include "cuspid/native/symbols.hpp"
#include "cuspid/native/system_calls.hpp"
#include "cuspid/stream.hpp"

namespace cuspid::bindings {
namespace {

Word find_driver_symbol(const std::string& name, int version, bool per_thread_stream) {
  return word_of(find_driver_entry(name, version, per_thread_stream));
}

Word find_library_symbol(const std::string& library, const std::string& name) {
  if (library == "nvrtc") return word_of(native::nvrtc_symbol(name.c_str()));
  return word_of(os::find_symbol(native::load_library(library).handle, name.c_str()));
}

}  // namespace
}  // namespace cuspid::bindings

NB_MODULE(_engine, m) {
  using namespace cuspid;
  using namespace cuspid::bindings;
  nb::set_leak_warnings(false);  // The classes and functions of the bindings live to the end.
  nb::register_exception_translator(python::translate_error);

  const nb::class_<Type> type(m, "Type");
  const nb::class_<Scalar, Type> scalar(m, "Scalar");
  const nb::class_<StructType, Type> struct_type(m, "StructType");
  const nb::class_<Parameter> parameter(m, "Parameter");
  nb::class_<Count>(m, "count").def(nb::init<int, int, std::string, int>());
  for (const auto bind : {bind_scalar_types, bind_aggregate_types, bind_kernel_parameters, bind_callbacks,
                          bind_structures, bind_fields, bind_single_parameters, bind_array_parameters,
                          bind_dependent_parameters, bind_functions}) {
    bind(m);
  }
  m.def("driver_symbol", find_driver_symbol, nb::call_guard<python::Unlocked>());
  m.def("library_symbol", find_library_symbol, nb::call_guard<python::Unlocked>());
  // An inline function of the header, so it is in no library.
  m.def("cufile_status_text",
        [](int status) { return cufileop_status_error(static_cast<CUfileOpError>(status)); });
  m.def("uses_per_thread_stream", [] { return &Stream::default_stream() == &Stream::per_thread_default(); });
  m.def("on_cpu_device", [] { return native::backend() == native::Backend::cpu; });
}
