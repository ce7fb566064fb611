#include "common/fields.hpp"
#include "common/owner.hpp"
#include "device/stream.hpp"
#include "view/view.hpp"

namespace cuspid::python {
namespace {

nb::object part_of_array(nb::pointer_and_handle<PythonArray> self, nb::handle key) {
  const auto indices = indices_argument(key, self.p->layout().ndim());
  const Array whole = *self.p;
  StridedMemoryView part = whole.view().sliced(indices);
  if (part.facts().is_contiguous) return wrap(PythonArray{whole.part(indices), self.p->dtype});
  return wrap(View{std::move(part), nb::borrow(self.h), self.p->dtype});
}

nb::dict cuda_array_interface(nb::handle self) {
  const View view = own_view(self).value();
  if (!view.is_device_accessible())
    throw nb::attribute_error("an array in host memory has no CUDA array interface");
  // Every consumer knows the legacy default stream, and it cannot be destroyed under them.
  order_before(view, Stream::legacy_default().native());
  nb::dict fields;
  fields["version"] = 3;
  fields["data"] = nb::make_tuple(view.layout().volume() == 0 ? 0 : address(view.data()), false);
  fields["shape"] = numbers_object(view.layout().shape());
  fields["strides"] = nb::none();
  fields["typestr"] = view.dtype.attr("str");
  fields["descr"] = view.dtype.attr("descr");
  fields["stream"] = 1;
  return fields;
}

/// NumPy comes here when the buffer protocol fails, and would otherwise wrap the object itself.
nb::object as_numpy(nb::pointer_and_handle<PythonArray> self, nb::handle dtype, nb::handle copy) {
  const Buffer buffer = *self.p;
  if (!buffer.is_host_accessible())
    throw TypeMismatch("the array is on a device; copy it with cuspid.to_host");
  const nb::module_ numpy = nb::module_::import_("numpy");
  const nb::object values = numpy.attr("ndarray")(numbers_object(self.p->layout().shape()), self.p->dtype,
                                                  nb::steal(PyMemoryView_FromObject(wrap(buffer).ptr())));
  return numpy.attr(is_true(copy) ? "array" : "asarray")(values, dtype);
}

/// Without a stream, the default one follows the work on the array, whichever stream that is on.
View view_for_copy(nb::handle array, nb::handle stream) {
  const Stream ordered_on = optional_stream_argument(stream);
  View view = view_for_work(array, &ordered_on);
  if (stream.is_none() && view.is_device_accessible()) unlocked([&] { view.order_before(ordered_on); });
  return view;
}

}  // namespace

void bind_array(nb::module_& m) {
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(&traverse_owner<Buffer>)},
                                      {0, nullptr}};
  auto type =
      bind_class<PythonArray>(m, "cuspid", "Array", nb::type<Buffer>(), nb::type_slots(slots), nb::is_final(),
                              "A Buffer that knows the shape and dtype of the C-ordered array in it.");
  type.def(
          "__init__",
          [](PythonArray* self, nb::handle buffer, nb::handle shape, nb::handle dtype) {
            const nb::object numpy_type = dtype_argument(dtype);
            if (!numpy_type.attr("subdtype").is_none())
              fail<TypeMismatch>(repr_of(numpy_type), " has axes of its own; put them in the shape");
            const Extents extents = shape_argument(shape);
            new (self)
                PythonArray{{handle_argument<Buffer>(buffer, "buffer"), extents, data_type_of(numpy_type),
                             static_cast<std::size_t>(itemsize_of(numpy_type))},
                            numpy_type};
          },
          "buffer"_a, "shape"_a, "dtype"_a.none(), "Share in a buffer that the array fills.")
      .def_prop_ro("shape", [](const PythonArray& self) { return numbers_object(self.layout().shape()); })
      .def_ro("dtype", &PythonArray::dtype)
      .def("__getitem__", &part_of_array, "key"_a.none(),
           "Some of the elements, in the same memory: an Array if they are contiguous, else a "
           "StridedMemoryView.")
      .def_prop_ro("__cuda_array_interface__", &cuda_array_interface)
      .def("__array__", &as_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__repr__", [](const PythonArray& self) {
        return concat("<Array shape=", to_string(self.layout().shape()),
                      " dtype=", nb::str(self.dtype).c_str(), " ptr=", native::hex(self.native()), '>');
      });
  m.def(
      "array_size",
      [](nb::handle shape, nb::handle dtype) {
        return StridedLayout(shape_argument(shape), itemsize_of(dtype_argument(dtype)))
            .required_size_in_bytes();
      },
      "shape"_a.none(), "dtype"_a.none());
  m.def("stream_or_default", &optional_stream_argument, "stream"_a.none());
  m.def("view_for_copy", &view_for_copy, "array"_a.none(), "stream"_a.none());
}

}  // namespace cuspid::python
