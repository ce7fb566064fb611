#include "common/borrowed.hpp"
#include "common/bytes_view.hpp"
#include "common/owner.hpp"
#include "device/stream.hpp"
#include "memory/resource.hpp"

namespace cuspid::python {
namespace {

Buffer buffer_argument(nb::handle buffer, const char* name) {
  const Buffer* given = instance<Buffer>(buffer);
  if (given == nullptr) fail<TypeMismatch>(name, " must be a Buffer, got ", class_of(buffer));
  return *given;
}

nb::object buffer_from_handle(nb::type_object cls, nb::handle ptr, nb::handle size, nb::handle mr,
                              nb::handle owner, nb::handle stream) {
  if (!mr.is_none() && !owner.is_none())
    throw std::invalid_argument("owner and memory resource cannot be both specified together");
  const nb::handle type = subclass_of<Buffer>(cls);
  void* data = pointer_argument(ptr, "ptr");
  const std::size_t bytes = size_argument(size, "size");
  if (mr.is_none()) return wrap(Buffer::borrow(data, bytes, own(owner)), type);
  return wrap(Buffer::adopt(data, bytes, adapt_resource(mr), optional_stream_argument(stream)), type);
}

void close_buffer(Buffer& self, nb::handle stream) {
  if (!stream.is_none() && !self.is_closed()) self.set_deallocation_stream(stream_argument(stream));
  close_handle(self);
}

void copy_from(Buffer self, nb::handle src, nb::handle stream) {
  const Stream ordered_on = stream_argument(stream);
  const Buffer source = buffer_argument(src, "src");
  unlocked([&] { self.copy_from(source, ordered_on); });
}

nb::object copy_to(Buffer self, nb::handle dst, nb::handle stream) {
  const Stream ordered_on = stream_argument(stream);
  nb::object result = nb::borrow(dst);
  if (dst.is_none()) {
    static_cast<void>(self.checked_native());
    const nb::handle resource = resource_object(self);
    if (resource.is_none())
      throw std::invalid_argument(
          "a destination buffer must be provided, as this one has no memory resource");
    result = resource.attr("allocate")(self.size(), "stream"_a = stream);
  }
  const Buffer destination = buffer_argument(result, "dst");
  unlocked([&] { self.copy_to(destination, ordered_on); });
  return result;
}

void fill(Buffer self, nb::handle value, nb::handle stream) {
  const Stream ordered_on = stream_argument(stream);
  if (PyLong_Check(value.ptr())) {
    const std::int64_t byte = integer_argument(value, "value");
    if (byte < 0 || byte > 255) {
      fail<std::overflow_error>("an int fills single bytes, so it must be in [0, 255], got ", byte,
                                "; pass a NumPy scalar for a wider pattern");
    }
    return unlocked([&] { self.fill(static_cast<std::uint8_t>(byte), ordered_on); });
  }
  if (PyObject_CheckBuffer(value.ptr()) == 0)
    fail<TypeMismatch>("value must be an int or support the buffer protocol, got ", class_of(value));
  const BytesView pattern(value);
  unlocked([&] { self.fill(pattern.bytes(), ordered_on); });
}

void bind_host_transfers(nb::module_& m) {
  m.def("upload", [](Buffer buffer, nb::handle source, nb::handle stream) {
    const BytesView host(source);
    const Stream ordered_on = stream_argument(stream);
    unlocked([&] { buffer.upload(host.bytes(), ordered_on); });
  });
  m.def("download", [](Buffer buffer, nb::handle destination, nb::handle stream) {
    const BytesView host(destination, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE);
    const Stream ordered_on = stream_argument(stream);
    unlocked([&] { buffer.download(host.bytes(), ordered_on); });
  });
}

}  // namespace

void bind_buffer(nb::module_& m) {
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(&traverse_owner<Buffer>)},
                                      {0, nullptr}};
  auto type = bind_class<Buffer>(m, "cuspid.core", "Buffer", nb::is_weak_referenceable(), nb::pooled(),
                                 nb::type_slots(slots), "A range of memory, on a device or on the host.");
  forbid_construction(type, "Device.allocate, a MemoryResource or Buffer.from_handle");
  def_equality(type);
  def_class_method(type, "from_handle", &buffer_from_handle, "ptr"_a, "size"_a, "mr"_a = nb::none(),
                   "owner"_a = nb::none(), nb::kw_only(), "stream"_a = nb::none(),
                   "Wrap memory. With `mr` it is given back to that resource on `stream`; with `owner` that "
                   "object is kept alive.");
  def_class_method(
      type, "_share",
      [](nb::type_object cls, Buffer buffer) { return wrap(std::move(buffer), subclass_of<Buffer>(cls)); },
      "buffer"_a);
  type.def("close", &close_buffer, "stream"_a = nb::none(),
           "Give up this reference. The last one frees the memory, after the work on `stream`.")
      .def(
          "set_deallocation_stream",
          [](Buffer self, nb::handle stream) { self.set_deallocation_stream(stream_argument(stream)); },
          "stream"_a.none(), "Order the eventual free after the work on `stream`.")
      .def("copy_from", &copy_from, "src"_a.none(), nb::kw_only(), required_stream(),
           "Queue a copy from a buffer of the same size.")
      .def(
          "copy_to", &copy_to, "dst"_a = nb::none(), nb::kw_only(), required_stream(),
          "Queue a copy to a buffer of the same size, or to a new one from the same resource, and return it.")
      .def("fill", &fill, "value"_a.none(), nb::kw_only(), required_stream(),
           "Queue a fill with one byte, or with a pattern of 1, 2 or 4 bytes.")
      .def_prop_ro(
          "handle", [](const Buffer& self) { return address(self.native()); }, "The address, as an int.")
      .def_prop_ro("size", &Buffer::size, "In bytes.")
      .def_prop_ro("is_closed", [](const Buffer& self) { return self.is_closed(); })
      .def_prop_ro("memory_resource", &resource_object)
      .def_prop_ro("owner",
                   [](const Buffer& self) {
                     return self.is_closed() ? nb::handle(Py_None) : owned_object(self.owner());
                   })
      .def_prop_ro("device_id", [](Buffer self) { return self.device_id(); })
      .def_prop_ro("is_device_accessible", [](Buffer self) { return self.is_device_accessible(); })
      .def_prop_ro("is_host_accessible", [](Buffer self) { return self.is_host_accessible(); })
      .def_prop_ro("is_managed", [](Buffer self) { return self.is_managed(); })
      .def("__enter__", [](nb::handle self) { return self; })
      .def("__exit__", [](Buffer& self, const nb::args&) { close_handle(self); })
      .def("__repr__", [](const Buffer& self) {
        return concat("<Buffer ptr=", native::hex(self.native()), " size=", self.size(), '>');
      });
  bind_host_transfers(m);
}

}  // namespace cuspid::python
