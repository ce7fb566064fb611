#include "device/stream.hpp"

#include "bindings/handle.hpp"
#include "common/borrowed.hpp"
#include "common/owner.hpp"
#include "common/shortcut.hpp"
#include "cuspid/native/host_runtime.hpp"
#include "device/device.hpp"
#include "libraries/libraries.hpp"

namespace cuspid::python {
namespace {

nb::handle legacy_stream_object;
nb::handle per_thread_stream_object;

nb::object record(Stream self, nb::handle event, nb::handle options) {
  if (event.is_none()) {
    const EventOptions settings = event_options_argument(options);
    return wrap(unlocked([&] { return self.record(settings); }));
  }
  const Event* given = instance<Event>(event);
  if (given == nullptr) fail<TypeMismatch>("event must be an Event or None, got ", class_of(event));
  const Event held = *given;
  unlocked([&] { self.record(held); });
  return nb::borrow(event);
}

nb::object record_given_event(const Call& call) {
  const Stream* self = instance<Stream>(call.self);
  const Event* given = self != nullptr && call.is(1) ? call.get<Event>(0) : nullptr;
  if (given == nullptr) return {};
  const Borrowed stream(*self);
  const Borrowed event(*given);
  unlocked([&] { stream->record(*event); });
  return nb::borrow(call.arguments[0]);
}

void wait_for(Stream self, nb::handle event_or_stream) {
  if (const Event* event = instance<Event>(event_or_stream)) {
    const Event held = *event;
    return unlocked([&] { self.wait(held); });
  }
  if (!has_stream_protocol(event_or_stream)) {
    fail<std::invalid_argument>(
        "only an Event, a Stream or an object with __cuda_stream__ can be waited for, got ",
        class_of(event_or_stream));
  }
  const Stream* stream = instance<Stream>(event_or_stream);
  const Stream other = stream != nullptr ? *stream : stream_from_protocol(event_or_stream);
  unlocked([&] { self.wait(other); });
}

void close_stream(nb::pointer_and_handle<Stream> self) {
  // The whole process shares these two objects.
  if (!self.h.is(legacy_stream_object) && !self.h.is(per_thread_stream_object)) close_handle(*self.p);
}

/// Asking the driver about a borrowed stream may wait behind a callback that needs the GIL.
Context context_of(Stream self) {
  if (self.has_own_context() || self.is_default()) return self.context();
  return unlocked([&] { return self.context(); });
}

std::string stream_repr(Stream self) {
  // Asking a default or borrowed stream for its context could start the driver, or fail.
  const bool is_known = !self.is_closed() && self.has_own_context();
  return concat("<Stream handle=", native::hex(self.Handle::native()),
                " context=", native::hex(is_known ? self.context().native() : nullptr), '>');
}

}  // namespace

Stream other_stream_argument(nb::handle stream) {
  if (stream.is(nb::ellipsis())) throw TypeMismatch("missing the required keyword-only argument 'stream'");
  if (stream.is_none())
    throw TypeMismatch(
        "stream is required and must not be None; pass Device().default_stream for the default one");
  if (graph_builder_stream != nullptr) {
    if (auto building = graph_builder_stream(stream)) return *std::move(building);
  }
  if (const auto handle = handle_of_library_stream(stream)) return Stream::from_native(*handle, own(stream));
  fail<TypeMismatch>("Stream or GraphBuilder expected, got ", class_of(stream));
}

std::optional<Stream> stream_if_given(nb::handle stream) {
  if (stream.is_none()) return std::nullopt;
  if (const Stream* known = instance<Stream>(stream)) return *known;
  const bool is_builder = graph_builder_stream != nullptr && graph_builder_stream(stream);
  return !is_builder && has_stream_protocol(stream) ? stream_from_protocol(stream)
                                                    : other_stream_argument(stream);
}

bool has_stream_protocol(nb::handle object) { return nb::hasattr(object, "__cuda_stream__"); }

Stream stream_from_protocol(nb::handle object) {
  if (!has_stream_protocol(object))
    fail<TypeMismatch>(class_of(object), " object does not have a '__cuda_stream__' attribute");
  nb::object answer = object.attr("__cuda_stream__");
  if (PyCallable_Check(answer.ptr()) != 0) {
    answer = answer();
  } else {
    native::warn(native::Warning::deprecation, "__cuda_stream__ should be a method, not an attribute");
  }
  if (PySequence_Check(answer.ptr()) == 0 || nb::len(answer) != 2) {
    fail<std::runtime_error>("__cuda_stream__ must return a sequence with 2 elements, got ", repr_of(answer));
  }
  if (!answer[0].equal(nb::int_(0))) {
    fail<std::runtime_error>("__cuda_stream__ must give protocol version 0, got ", repr_of(answer[0]));
  }
  return Stream::from_native(static_cast<CUstream_st*>(pointer_argument(answer[1], "the stream handle")),
                             own(object));
}

nb::handle default_stream_object() {
  return Stream::default_stream() == Stream::legacy_default() ? legacy_stream_object
                                                              : per_thread_stream_object;
}

StreamOptions stream_options_argument(nb::handle options) {
  if (options.is_none()) return {};
  static constinit Imported type("cuspid.core", "StreamOptions");
  const nb::object given = options_argument(options, type);
  StreamOptions result{.nonblocking = is_true(given.attr("nonblocking"))};
  if (const nb::object priority = given.attr("priority"); !priority.is_none()) {
    const std::int64_t value = integer_argument(priority, "priority");
    if (!std::in_range<int>(value))
      fail<std::invalid_argument>("stream priority ", value, " is out of range");
    result.priority = static_cast<int>(value);
  }
  return result;
}

void bind_stream(nb::module_& m) {
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(&traverse_owner<Stream>)},
                                      {0, nullptr}};
  auto type = bind_class<Stream>(m, "cuspid.core", "Stream", nb::is_weak_referenceable(),
                                 nb::type_slots(slots), "An ordered queue of GPU work.");
  forbid_construction(type, "Device.create_stream or Stream.from_handle");
  def_equality(type);
  def_class_method(
      type, "from_handle",
      [](nb::type_object cls, nb::handle handle) {
        return wrap(Stream::from_native(static_cast<CUstream_st*>(pointer_argument(handle, "handle"))),
                    subclass_of<Stream>(cls));
      },
      "handle"_a, "Borrow a stream made elsewhere. The caller keeps it alive.");
  type.def(
          "sync", [](Stream self) { unlocked([&] { self.sync(); }); }, "Block until the queued work is done.")
      .def("record", &record, "event"_a = nb::none(), "options"_a = nb::none(),
           "Mark the end of the work queued so far with `event`, or with a new one, and return it.")
      .def("wait", &wait_for, "event_or_stream"_a.none(),
           "Make later work wait, without blocking the caller.")
      .def("close", &close_stream, "Give up this reference. Queued work still runs.")
      .def("__cuda_stream__",
           [](const Stream& self) { return nb::make_tuple(0, address(self.checked_native())); })
      .def_prop_ro(
          "is_done", [](Stream self) { return unlocked([&] { return self.is_done(); }); },
          "Whether the queued work is done.")
      .def_prop_ro("is_closed", [](const Stream& self) { return self.is_closed(); })
      .def_prop_ro("handle",
                   [](const Stream& self) { return make_handle<"CUstream">(address(self.native())); })
      .def_prop_ro(
          "is_nonblocking", [](Stream self) { return unlocked([&] { return self.is_nonblocking(); }); },
          "Whether it runs independently of the legacy default stream.")
      .def_prop_ro(
          "priority", [](Stream self) { return unlocked([&] { return self.priority(); }); },
          "Lower is more urgent.")
      .def_prop_ro("device", [](Stream self) { return device_object(context_of(self).device()); })
      .def_prop_ro("context", &context_of)
      .def("__repr__", &stream_repr);
  add_shortcut<record_given_event>(type, "record");
  bind_stream_scopes(m);

  m.attr("LEGACY_DEFAULT_STREAM") = legacy_stream_object = wrap(Stream::legacy_default()).release();
  m.attr("PER_THREAD_DEFAULT_STREAM") = per_thread_stream_object =
      wrap(Stream::per_thread_default()).release();
  m.def("default_stream", &default_stream_object,
        "The legacy or the per-thread default stream, as the environment picks.");
}

}  // namespace cuspid::python
