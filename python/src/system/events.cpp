#include "system/area.hpp"

namespace cuspid::python {
namespace {

using namespace cuspid::system;

std::chrono::milliseconds timeout_argument(nb::handle timeout_ms) {
  return std::chrono::milliseconds(integer_argument(timeout_ms, "timeout_ms"));
}

template <class Value>
auto xid_field(std::optional<Value> EventData::* field) {
  return [field](const EventData& self) {
    if (!(self.*field))
      throw std::invalid_argument("only an event of type xid_critical_error has this field");
    return *(self.*field);
  };
}

void bind_device_events(nb::module_& m) {
  bind_record<EventData>(m, "EventData", "Something that happened to a device.")
      .def_ro("device", &EventData::device)
      .def_prop_ro("event_type", enum_getter(&EventData::event_type))
      .def_prop_ro("event_data", xid_field(&EventData::event_data), "The Xid.")
      .def_prop_ro("gpu_instance_id", xid_field(&EventData::gpu_instance_id))
      .def_prop_ro("compute_instance_id", xid_field(&EventData::compute_instance_id));
  bind_class<DeviceEvents>(m, system_module, "DeviceEvents",
                           "The events of one device, as they are collected.")
      .def(
          "wait",
          [](const DeviceEvents& self, nb::handle timeout_ms) {
            return self.wait(timeout_argument(timeout_ms));
          },
          "timeout_ms"_a = 0, "Return the oldest event, or raise system.TimeoutError if none comes in time.");
  extend_class<system::Device>()
      .def("get_supported_event_types", enum_getter(&system::Device::get_supported_event_types))
      .def(
          "register_events",
          [](const system::Device& self, nb::handle events) {
            return DeviceEvents(self, enums_argument<EventType>(events, "events"));
          },
          "events"_a, "Start to collect one type of event, or a list of them.");
}

}  // namespace

void bind_system_events(nb::module_& m) {
  bind_device_events(m);
  bind_record<SystemEvent>(m, "SystemEvent", "A GPU left or joined the driver.")
      .def_prop_ro("event_type", enum_getter(&SystemEvent::event_type))
      .def_ro("gpu_id", &SystemEvent::gpu_id, "Its PCI domain, bus and device, in 16, 8 and 8 bits.")
      .def_prop_ro("device", &SystemEvent::device);
  bind_class<RegisteredSystemEvents>(m, system_module, "RegisteredSystemEvents",
                                     "The arrivals and departures of GPUs, as they are collected.")
      .def(
          "wait",
          [](const RegisteredSystemEvents& self, nb::handle timeout_ms, nb::handle buffer_size) {
            return self.wait(timeout_argument(timeout_ms),
                             narrow_argument<unsigned>(buffer_size, "buffer_size"));
          },
          "timeout_ms"_a = 0, "buffer_size"_a = 1,
          "Return up to `buffer_size` events, or raise system.TimeoutError if none comes in time.");
  m.def(
      "register_events",
      [](nb::handle events) {
        return RegisteredSystemEvents(enums_argument<SystemEventType>(events, "events"));
      },
      "events"_a, "Start to collect one type of system event, or a list of them.");
}

}  // namespace cuspid::python
