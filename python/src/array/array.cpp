#include <algorithm>

#include "common/borrowed.hpp"
#include "common/fields.hpp"
#include "common/shortcut.hpp"
#include "cuspid/launch.hpp"
#include "device/device.hpp"
#include "device/stream.hpp"
#include "memory/resource.hpp"
#include "view/view.hpp"

namespace cuspid::python {
namespace {

int traverse_array(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  return visit_sole_owner(nb::inst_ptr<PythonArray>(self)->base(), visit, arg);
}

nb::object like(const PythonArray& model, Array array) {
  return wrap(PythonArray{std::move(array), model.dtype});
}

/// NumPy's basic indexing, in which None adds an axis.
Array indexed(const Array& array, nb::handle key) {
  if (!PyTuple_Check(key.ptr()) && !key.is_none()) return array.part(indices_argument(key, array.ndim()));
  const nb::tuple items = key.is_none() ? nb::make_tuple(key) : nb::borrow<nb::tuple>(key);
  const auto new_axes = static_cast<std::size_t>(
      std::count_if(items.begin(), items.end(), [](nb::handle item) { return item.is_none(); }));
  if (new_axes == 0) return array.part(indices_argument(key, array.ndim()));
  nb::list others;
  for (const nb::handle item : items) {
    if (!item.is_none()) others.append(item);
  }
  const Array part = array.part(indices_argument(nb::tuple(others), array.ndim()));
  Extents shape(part.shape().begin(), part.shape().end());
  std::size_t axis = 0;
  for (const nb::handle item : items) {
    if (item.is_none()) shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
    axis += item.is(nb::ellipsis())                       ? array.ndim() + 1 - others.size()
            : item.is_none() || PySlice_Check(item.ptr()) ? 1
                                                          : 0;
  }
  return part.reshape(shape);
}

void fill_array(const Array& array, nb::handle dtype, nb::handle value, nb::handle stream) {
  const std::vector<std::byte> element = value_as_element(value, array.type(), dtype);
  const Stream ordered_on = array.stream_or_implicit(stream_if_given(stream));
  unlocked([&] { array.fill_with_bytes(element, ordered_on); });
}

void assign_part(const PythonArray& self, nb::handle key, nb::handle value) {
  static constinit Imported convert("cuspid._array", "_values_as");
  const Array part = indexed(self, key);
  if (PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr()))
    return fill_array(part, self.dtype, value, nb::none());
  if (instance<Buffer>(value) != nullptr)
    throw TypeMismatch("a Buffer has no shape or dtype; use copy_from, or wrap it in an Array");
  const bool is_array = own_view(value) || is_device_array_class(value);
  const nb::object values = is_array ? nb::borrow(value) : (*convert)(value, self.dtype);
  if (!is_array && nb::cast<int>(values.attr("ndim")) == 0)
    return fill_array(part, self.dtype, values, nb::none());
  const View source = view_for_work(values, &likely_stream());
  check_same_dtype({part.view(), {}, self.dtype}, source);
  const Stream ordered_on = implicit_stream(std::array{part.as_argument(), source.as_argument()});
  unlocked([&] { part.assign(source, ordered_on); });
}

nb::object copy_array(const PythonArray& self, nb::handle stream) {
  const Array array = self;  // NOLINT(*-copy-initialization): another thread may close the original.
  const Stream ordered_on = array.stream_or_implicit(stream_if_given(stream));
  return like(self, unlocked([&] { return array.copy(ordered_on); }));
}

void copy_with_options(nb::handle dst, nb::handle src, nb::handle stream, nb::handle options) {
  if (options.is_none()) return copy_arrays(dst, src, stream_if_given(stream));
  copy_objects(dst, src, wrap(stream_or_implicit(stream)), options);
}

nb::object copy_out(nb::pointer_and_handle<PythonArray> self, nb::handle dst, nb::handle stream,
                    nb::handle options) {
  nb::object result = nb::borrow(dst);
  if (dst.is_none()) {
    const Array array = *self.p;
    const Stream ordered_on = array.stream_or_implicit(stream_if_given(stream));
    const nb::object resource = nb::borrow(resource_object(array.base()));
    const StridedLayout dense(array.shape(), std::nullopt, array.layout().itemsize());
    result = like(
        *self.p,
        resource.is_none()
            ? Array::empty(ordered_on, dense, array.type())
            : Array(buffer_argument(resource.attr("allocate")(array.nbytes(), "stream"_a = wrap(ordered_on)),
                                    "the result of allocate")
                        .slice(0, array.nbytes()),
                    dense, array.type()));
  }
  copy_with_options(result, self.h, stream, options);
  return result;
}

/// The one value, as an array of no axes.
nb::object sole_value(nb::pointer_and_handle<PythonArray> self, nb::handle stream = Py_None) {
  if (self.p->size() != 1) {
    fail<std::invalid_argument>("only an array of one element has a single value, but this one has shape ",
                                to_string(self.p->shape()), "; copy it with cuspid.to_host");
  }
  return to_host(like(*self.p, self.p->reshape({})), stream);
}

nb::object plain_buffer(const PythonArray& self) {
  Buffer buffer = self.buffer();
  if (resource_object(buffer).is_none() && buffer.memory_resource() &&
      self.facts().space == MemorySpace::device)
    set_resource_object(buffer, default_resource_object(Device(self.device_id())));
  return wrap(std::move(buffer));
}

std::int64_t length(const PythonArray& self) {
  if (self.ndim() == 0) throw TypeMismatch("an array of no axes has no length; read it with item()");
  return self.shape()[0];
}

void refuse_operators(nb::class_<PythonArray>& type) {
  const auto refuse = [](const PythonArray& /*self*/, const nb::args& /*others*/) -> nb::object {
    throw TypeMismatch(
        "an Array only holds values; compute with a kernel, on cuspid.to_host(array), or on "
        "torch.from_dlpack(array) or cupy.from_dlpack(array), which share its memory");
  };
  for (const char* name : {"eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "invert"})
    type.attr(concat("__", name, "__").c_str()) = nb::cpp_function(refuse, nb::is_method());
  for (const char* name : {"add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "and", "or",
                           "xor", "lshift", "rshift"}) {
    for (const char* side : {"__", "__r"})
      type.attr(concat(side, name, "__").c_str()) = nb::cpp_function(refuse, nb::is_method());
  }
}

void def_parts(nb::class_<PythonArray>& type) {
  type.def(
          "__getitem__",
          [](const PythonArray& self, nb::handle key) { return like(self, indexed(self, key)); },
          "key"_a.none(), "Some of the elements, in the same memory.")
      .def("__setitem__", &assign_part, "key"_a.none(), "value"_a.none(),
           "Copy a number, host values or any library's array into some of the elements.")
      .def("__len__", &length)
      .def("__iter__",
           [](nb::pointer_and_handle<PythonArray> self) {
             return length(*self.p), nb::steal(PySeqIter_New(self.h.ptr()));
           })
      .def(
          "reshape",
          [](const PythonArray& self, const nb::args& shape) {
            return like(self, self.reshape(shape_argument(shape.size() == 1 ? shape[0] : nb::handle(shape))));
          },
          "shape"_a, "The same memory with another shape, of which one extent may be -1. It never copies.")
      .def(
          "view",
          [](const PythonArray& self, nb::handle dtype) {
            const ElementType element = element_type(dtype);
            return wrap(PythonArray{self.view(element.type, static_cast<std::size_t>(element.itemsize)),
                                    element.dtype});
          },
          "dtype"_a, "The same bytes as another dtype. A change of size changes the last axis.")
      .def_prop_ro(
          "T", [](const PythonArray& self) { return like(self, self.transposed()); },
          "The same memory with the axes reversed.")
      .def_prop_ro("buffer", &plain_buffer, "Its bytes as a plain Buffer, whose work is ordered by hand.");
}

void def_values(nb::class_<PythonArray>& type) {
  using Self = nb::pointer_and_handle<PythonArray>;
  const auto stream = "stream"_a = nb::none();
  type.def(
          "fill",
          [](const PythonArray& self, nb::handle value, nb::handle on) {
            fill_array(Array(self), self.dtype, value, on);
          },
          "value"_a.none(), stream, "Queue setting each element to `value`, which must fit the dtype.")
      .def("copy", &copy_array, stream, "A new array on the device with the same values, in C order.")
      .def("__copy__", [](const PythonArray& self) { return copy_array(self, nb::none()); })
      .def(
          "__deepcopy__",
          [](const PythonArray& self, nb::handle /*memo*/) { return copy_array(self, nb::none()); },
          "memo"_a.none())
      .def("copy_from", &copy_with_options, "src"_a.none(), stream, nb::kw_only(), "options"_a = nb::none(),
           "Queue a copy from any array of the same shape and dtype, or a Buffer of the same size. It waits "
           "if that is in ordinary host memory.")
      .def("copy_to", &copy_out, "dst"_a = nb::none(), stream, nb::kw_only(), "options"_a = nb::none(),
           "As copy_from, in the other direction. It returns `dst`, which by default is a new array from the "
           "same resource.")
      .def(
          "item", [](Self self, nb::handle on) { return sole_value(self, on).attr("item")(); }, stream,
          "Wait for the value of an array of one element.")
      .def(
          "tolist", [](nb::handle self) { return to_host(self, nb::none()).attr("tolist")(); },
          "Wait for the values, as nested lists.")
      .def("__bool__", [](Self self) { return is_true(sole_value(self)); })
      .def("__int__", [](Self self) { return nb::int_(sole_value(self).attr("item")()); })
      .def("__float__", [](Self self) { return nb::float_(sole_value(self).attr("item")()); })
      .def("__complex__", [](Self self) { return sole_value(self).attr("__complex__")(); });
  static constinit Imported describe("cuspid._array", "_describe");
  type.def("__repr__", [](nb::handle self) { return (*describe)(self); });
}

}  // namespace

void bind_array(nb::module_& m) {
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(&traverse_array)},
                                      {Py_bf_getbuffer, reinterpret_cast<void*>(&get_buffer)},
                                      {Py_bf_releasebuffer, reinterpret_cast<void*>(&release_buffer)},
                                      {0, nullptr}};
  auto type = bind_class<PythonArray>(
      m, "cuspid", "Array", nb::type_slots(slots), nb::is_final(), nb::is_weak_referenceable(), nb::pooled(),
      "Elements of one dtype in a Buffer. Its work gives the same result on any streams.");
  type.def(
          "__init__",
          [](PythonArray* self, nb::handle buffer, nb::handle shape, nb::handle dtype) {
            const ElementType element = element_type(dtype);
            const StridedLayout layout(shape_argument(shape), element.itemsize);
            new (self) PythonArray{{buffer_argument(buffer, "buffer"), layout, element.type}, element.dtype};
          },
          "buffer"_a, "shape"_a, "dtype"_a.none(), "Share in a buffer that the array fills.")
      .def_prop_ro("shape", [](const PythonArray& self) { return numbers_object(self.shape()); })
      .def_prop_ro(
          "strides",
          [](const PythonArray& self) { return numbers_object(self.view().layout().strides_in_bytes()); },
          "In bytes.")
      .def_ro("dtype", &PythonArray::dtype)
      .def_prop_ro("ndim", &Array::ndim)
      .def_prop_ro("size", &Array::size, "In elements.")
      .def_prop_ro("itemsize", &Array::itemsize)
      .def_prop_ro("nbytes", &Array::nbytes)
      .def_prop_ro("is_contiguous", &Array::is_contiguous, "Whether it is in C order, without gaps.")
      .def_prop_ro(
          "handle", [](const PythonArray& self) { return address(self.native()); },
          "The address of the first element. Work that is given only this is not ordered.")
      .def_prop_ro("device_id", [](const PythonArray& self) { return Array(self).device_id(); })
      .def_prop_ro("is_device_accessible",
                   [](const PythonArray& self) { return self.view().is_device_accessible(); })
      .def_prop_ro("is_host_accessible",
                   [](const PythonArray& self) { return self.view().is_host_accessible(); })
      .def_prop_ro("is_closed", [](const PythonArray& self) { return self.is_closed(); })
      .def(
          "close",
          [](PythonArray& self, nb::handle stream) {
            if (!stream.is_none() && !self.is_closed())
              Buffer(self.base()).set_deallocation_stream(*stream_if_given(stream));
            close_handle(self);
          },
          "stream"_a = nb::none(),
          "Give up this reference. The last one frees the memory once its work is done.")
      .def("__enter__", [](nb::handle self) { return self; })
      .def("__exit__", [](PythonArray& self, const nb::args&) { close_handle(self); })
      .def("__reduce__",
           [](nb::handle self) {
             return nb::module_::import_("cuspid.core._resources._ipc").attr("reduce_array")(self);
           })
      .def_prop_ro("__cuda_array_interface__", &cuda_array_interface);
  def_parts(type);
  def_values(type);
  refuse_operators(type);
  def_numpy_conversion(type);
  def_dlpack(type);
  add_dlpack_shortcut(type);
}

}  // namespace cuspid::python
