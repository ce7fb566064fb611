#include "bindings/handle.hpp"
#include "device/device.hpp"
#include "device/stream.hpp"

namespace cuspid::python {

void bind_context(nb::module_& m) {
  auto type = bind_class<Context>(m, "cuspid.core", "Context", nb::is_weak_referenceable(),
                                  "A device's execution environment.");
  forbid_construction(type, "Device.context or Stream.context");
  def_equality(type);
  const auto handle = [](const Context& self) {
    return self.is_closed() ? nb::none() : make_handle<"CUcontext">(address(self.native()));
  };
  type.def_prop_ro("handle", handle, "The CUcontext, or None once closed.")
      .def_prop_ro("is_closed", [](const Context& self) { return self.is_closed(); })
      .def_prop_ro(
          "is_green", [](Context self) { return !self.is_closed() && self.is_green(); },
          "Whether it has only a share of the device.")
      .def(
          "create_stream",
          [](Context self, nb::handle options) {
            const StreamOptions settings = stream_options_argument(options);
            return unlocked([&] { return self.create_stream(settings); });
          },
          "options"_a = nb::none(), "Make a stream whose kernels run on this green context's share.")
      .def("close", &Context::close, "Give up this reference. Streams and events keep their context alive.")
      .def("__repr__", [](const Context& self) {
        return concat("<Context handle=", native::hex(self.native()),
                      " device=", self.is_closed() ? -1 : self.device().ordinal(), '>');
      });
}

}  // namespace cuspid::python
