#include "texture/area.hpp"

namespace cuspid::python {
namespace {

const LazyArea texture_area("texture", [](nb::module_& m) {
  bind_arrays(m);
  bind_resource_descriptor(m);
  bind_samplers(m);
});

/// Makes a method of Device from a factory whose classes are not bound until it is called.
template <class... Arguments>
auto device_factory(nb::object (*create)(const Device&, Arguments...)) {
  return [create](const ThreadDevice& self, Arguments... arguments) {
    static constinit Imported any_class(texture_module, "OpaqueArray");
    static_cast<void>(*any_class);
    return create(self.device, arguments...);
  };
}

const StartupMembers texture_factories([](nb::module_&) {
  extend_class<ThreadDevice>()
      .def("create_opaque_array", device_factory(create_opaque_array), "options"_a,
           "Allocate storage for a texture or a surface.")
      .def("create_mipmapped_array", device_factory(create_mipmapped_array), "options"_a,
           "Allocate storage for one image at several resolutions.")
      .def("create_texture_object", device_factory(create_texture_object), nb::kw_only(), "resource"_a.none(),
           "options"_a = nb::none(), "Make a texture that samples `resource`.")
      .def("create_surface_object", device_factory(create_surface_object), nb::kw_only(), "resource"_a.none(),
           "Make a surface that reads and writes the array of `resource`.");
});

}  // namespace
}  // namespace cuspid::python
