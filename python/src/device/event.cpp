#include "bindings/handle.hpp"
#include "common/borrowed.hpp"
#include "common/shortcut.hpp"
#include "device/device.hpp"
#include "device/stream.hpp"

namespace cuspid::python {

namespace {

/// Keeps the GIL: unlike its other calls, the driver answers this one while a blocked call holds its lock.
bool event_is_done(const Event& self) { return self.is_done(); }

nb::object close_event(const Call& call) {
  Event* self = instance<Event>(call.self);
  if (self == nullptr || !call.is(0)) return {};
  close_handle(*self);
  return nb::none();
}

}  // namespace

EventOptions event_options_argument(nb::handle options) {
  if (options.is_none()) return {};
  static constinit Imported type("cuspid.core", "EventOptions");
  const nb::object given = options_argument(options, type);
  const EventOptions result{is_true(given.attr("timing_enabled")), is_true(given.attr("blocking_sync")),
                            is_true(given.attr("ipc_enabled"))};
  if (result.ipc_enabled) nb::module_::import_("cuspid.core._resources._ipc");  // It teaches multiprocessing.
  return result;
}

void bind_event(nb::module_& m) {
  auto type =
      bind_class<Event>(m, "cuspid.core", "Event", nb::is_weak_referenceable(), nb::pooled(),
                        "A marker in a stream. `end - start` is the time between two, in milliseconds.");
  forbid_construction(type, "Stream.record or Device.create_event");
  def_equality(type);
  type.def(
          "sync", [](Event self) { unlocked([&] { self.sync(); }); },
          "Block until the work before the event is done.")
      .def_prop_ro("is_done", &event_is_done)
      .def(
          "__sub__", [](Event self, Event start) { return unlocked([&] { return self - start; }); },
          nb::is_operator())
      .def("close", &close_handle<Event>, "Give up this reference to the event.")
      .def_prop_ro("is_closed", [](const Event& self) { return self.is_closed(); })
      .def_prop_ro("is_timing_enabled", [](const Event& self) { return self.options().timing_enabled; })
      .def_prop_ro(
          "is_blocking_sync", [](const Event& self) { return self.options().blocking_sync; },
          "Whether sync() sleeps instead of spinning.")
      .def_prop_ro("is_ipc_enabled", [](const Event& self) { return self.options().ipc_enabled; })
      .def_prop_ro("handle", [](const Event& self) { return make_handle<"CUevent">(address(self.native())); })
      .def_prop_ro(
          "device",
          [](const Event& self) { return self.is_imported() ? nb::none() : device_object(self.device()); })
      .def_prop_ro(
          "context",
          [](const Event& self) { return self.is_imported() ? std::nullopt : std::optional(self.context()); })
      .def("__repr__",
           [](const Event& self) { return concat("<Event handle=", native::hex(self.native()), '>'); });
  add_shortcut<close_event>(type, "close");
  add_getter_shortcut<Event, event_is_done>(type, "is_done");
}

}  // namespace cuspid::python
