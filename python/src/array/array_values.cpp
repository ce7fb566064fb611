// The functions that make arrays and read them.

#include "common/bytes_view.hpp"
#include "common/shortcut.hpp"
#include "device/stream.hpp"
#include "view/view.hpp"

namespace cuspid::python {
namespace {

constinit Imported numpy_empty("numpy", "empty");
constinit Imported numpy_array_class("numpy", "ndarray");

StridedLayout dense_layout(nb::handle shape, std::int64_t itemsize) {
  if (!PyLong_CheckExact(shape.ptr())) return {shape_argument(shape), itemsize};
  const std::int64_t length = integer_argument(shape, "shape");
  return {StridedLayout::Numbers(&length, 1), std::nullopt, itemsize};
}

nb::object allocate_array(const Stream& stream, StridedLayout layout, const ElementType& element,
                          bool is_zeroed) {
  Array array = Array::empty(stream, std::move(layout), element.type);
  if (is_zeroed) unlocked([&] { array.fill_with_zeros(stream); });
  return wrap(PythonArray{std::move(array), element.dtype});
}

template <bool is_zeroed>
nb::object new_array(nb::handle shape, nb::handle dtype, nb::handle stream) {
  const ElementType element = element_type(dtype);
  return allocate_array(stream_or_implicit(stream), dense_layout(shape, element.itemsize), element,
                        is_zeroed);
}

nb::object dtype_of_values(const View& view) {
  nb::object dtype = dtype_of(view);
  if (dtype.is_none()) throw TypeMismatch("the view has no dtype; give it one with view(dtype=...)");
  return dtype;
}

template <bool is_zeroed>
nb::object new_array_like(nb::handle array, nb::handle dtype, nb::handle stream) {
  const View model = view_for_work(array, &likely_stream());
  const ElementType element = element_type(dtype.is_none() ? dtype_of_values(model) : nb::borrow(dtype));
  return allocate_array(stream.is_none() ? implicit_stream(model.facts()) : *stream_if_given(stream),
                        {model.layout().shape(), std::nullopt, element.itemsize}, element, is_zeroed);
}

nb::object full(nb::handle shape, nb::handle value, nb::handle dtype, nb::handle stream) {
  static constinit Imported as_array("numpy", "asarray");
  const ElementType element =
      element_type(dtype.is_none() ? (*as_array)(value).attr("dtype") : nb::borrow(dtype));
  const std::vector<std::byte> bytes = value_as_element(value, element.type, element.dtype);
  const Stream ordered_on = stream_or_implicit(stream);
  Array array = Array::empty(ordered_on, dense_layout(shape, element.itemsize), element.type);
  unlocked([&] { array.fill_with_bytes(bytes, ordered_on); });
  return wrap(PythonArray{std::move(array), element.dtype});
}

/// A NumPy array that is contiguous in C order. Its `__array_interface__` would take a microsecond.
class DenseNumPy {
 public:
  /// Throws if it is no such array, or not writable though `flags` ask for that.
  explicit DenseNumPy(nb::handle array, int flags = 0) {
    if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_ND | flags) != 0) throw nb::python_error();
  }
  DenseNumPy(const DenseNumPy&) = delete;
  DenseNumPy& operator=(const DenseNumPy&) = delete;
  ~DenseNumPy() { PyBuffer_Release(&buffer_); }

  [[nodiscard]] StridedMemoryView view(DataType type) const {
    return {{.data = buffer_.buf, .type = type},
            {{buffer_.shape, static_cast<std::size_t>(buffer_.ndim)}, std::nullopt, buffer_.itemsize}};
  }

 private:
  Py_buffer buffer_{};
};

nb::object to_device(nb::handle values, nb::handle stream) {
  static constinit Imported prepare("cuspid._array", "_dense_host_values");
  static const Attribute dtype_of_array("dtype");
  static const Attribute flags("flags");
  static const Attribute c_contiguous("c_contiguous");
  const std::optional<Stream> given = stream_if_given(stream);
  nb::object host = nb::borrow(values);
  const bool is_numpy = values.type().is(*numpy_array_class);
  if (!is_numpy && (own_view(values) || is_device_array_class(values))) {
    const View view = view_for_work(values, given ? &*given : &likely_stream());
    if (view.is_device_accessible() || !view.facts().outlives_work) {
      const ElementType element = element_type(dtype_of_values(view));
      const Stream ordered_on = given ? *given : implicit_stream(view.facts());
      return wrap(PythonArray{unlocked([&] { return Array::copy_of(ordered_on, view); }), element.dtype});
    }
  }
  if (!is_numpy || element_type(dtype_of_array(host)).type.size() == 0 || !is_true(c_contiguous(flags(host))))
    host = (*prepare)(values);
  const ElementType element = element_type(dtype_of_array(host));
  const Stream ordered_on = given ? *given : implicit_stream();
  const DenseNumPy source(host);
  return wrap(PythonArray{unlocked([&] { return Array::copy_of(ordered_on, source.view(element.type)); }),
                          element.dtype});
}

nb::object pin(nb::handle array, nb::handle stream) {
  if (!nb::isinstance(array, *numpy_array_class))
    fail<TypeMismatch>("expected a NumPy array, got ", class_of(array), "; Buffer.pin takes other memory");
  const ElementType element = element_type(array.attr("dtype"));
  const View host = view_from_array_interface(array);
  const Stream ordered_on = stream_or_implicit(stream);
  return wrap(PythonArray{unlocked([&] { return Array::pin(ordered_on, host); }), element.dtype});
}

nb::object unordered(nb::handle array) {
  if (const PythonArray* own = instance<PythonArray>(array))
    return wrap(PythonArray{own->unordered(), own->dtype});
  if (instance<Buffer>(array) != nullptr) return nb::borrow(array);
  const View view = view_for_work(array, nullptr);
  return wrap(View{view.unordered(), view.exporter, view.dtype});
}

/// Serves `function(shape, dtype)`, with or without `stream=`, ahead of nanobind's matching.
template <auto function>
void add_function_shortcut(nb::module_& m, const char* name) {
  const _PyCFunctionFastWithKeywords shortcut = [](PyObject* general, PyObject* const* arguments,
                                                   Py_ssize_t given, PyObject* keywords) {
    const Call call{general, arguments, given, keywords};
    if (given > 2 || (given < 2 && keywords == nullptr)) {
      return PyErr_Format(PyExc_TypeError,
                          "%S() takes a shape and a dtype, and then `stream` by keyword; got %zd by position",
                          nb::handle(general).attr("__name__").ptr(), given);
    }
    if (!call.is(2) && !call.is(2, stream_keyword))
      return PyObject_Vectorcall(general, arguments, given, keywords);
    const nb::handle stream = keywords != nullptr && PyTuple_GET_SIZE(keywords) != 0 ? arguments[2] : Py_None;
    return result_or_null([&] { return function(arguments[0], arguments[1], stream); });
  };
  const nb::object general = m.attr(name);
  // The first lines give `inspect` the signature.
  static const std::string doc = concat(name, "(shape, dtype, *, stream=None)\n--\n\n",
                                        nb::str(general.attr("__doc__").attr("rpartition")("\n")[2]).c_str());
  static PyMethodDef definition{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(shortcut)),
                                METH_FASTCALL | METH_KEYWORDS, doc.c_str()};
  general_members()[nb::make_tuple(m, name)] = general;
  m.attr(name) = nb::steal(PyCFunction_NewEx(&definition, general.ptr(), nb::str("cuspid").ptr()));
}

}  // namespace

std::vector<std::byte> value_as_element(nb::handle value, DataType type, nb::handle dtype) {
  int overflow = 0;
  if (type.size() != 0 && PyFloat_CheckExact(value.ptr()))
    return element_bytes(Argument(PyFloat_AS_DOUBLE(value.ptr()), 0), type);
  if (type.size() != 0 && PyLong_Check(value.ptr())) {
    if (const std::int64_t number = long_value(value.ptr(), overflow); overflow == 0)
      return element_bytes(Argument::from(number), type);
  }
  static constinit Imported convert("cuspid._array", "_element_bytes");
  const nb::object bytes = (*convert)(value, dtype);
  const BytesView view(bytes);
  return {view.bytes().begin(), view.bytes().end()};
}

nb::object to_host(nb::handle array, nb::handle stream) {
  const std::optional<Stream> given = stream_if_given(stream);
  const View view = view_for_work(array, given ? &*given : &likely_stream());
  nb::object host = (*numpy_empty)(numbers_object(view.layout().shape()), dtype_of_values(view));
  const DenseNumPy destination(host, PyBUF_WRITABLE);
  unlocked([&] { copy_to_host(view, destination.view(view.type()), given); });
  return host;
}

void bind_array_functions(nb::module_& m) {
  const auto stream = "stream"_a = nb::none();
  const auto dtype = "dtype"_a = nb::none();
  m.def("empty", &new_array<false>, "shape"_a.none(), "dtype"_a.none(), nb::kw_only(), stream,
        "Allocate an array on the stream's device, without setting its values.");
  m.def("zeros", &new_array<true>, "shape"_a.none(), "dtype"_a.none(), nb::kw_only(), stream,
        "Allocate an array on the stream's device and queue setting it to zero.");
  m.def(
      "ones",
      [](nb::handle shape, nb::handle type, nb::handle on) { return full(shape, nb::int_(1), type, on); },
      "shape"_a.none(), "dtype"_a, nb::kw_only(), stream, "Allocate an array and queue setting it to one.");
  m.def("full", &full, "shape"_a.none(), "fill_value"_a, dtype, nb::kw_only(), stream,
        "Allocate an array and queue setting each element to `fill_value`, whose own dtype is the default.");
  m.def("empty_like", &new_array_like<false>, "array"_a, dtype, nb::kw_only(), stream,
        "As `empty`, with the shape, dtype and device of any library's array.");
  m.def("zeros_like", &new_array_like<true>, "array"_a, dtype, nb::kw_only(), stream,
        "As `zeros`, with the shape, dtype and device of any library's array.");
  m.def("to_device", &to_device, "values"_a.none(), nb::kw_only(), stream,
        "Copy values into a new array on the stream's device.");
  m.def("to_host", &to_host, "array"_a.none(), nb::kw_only(), stream,
        "Return the values of any library's array, after the work on it.");
  m.def("pin", &pin, "array"_a.none(), nb::kw_only(), stream,
        "Page-lock a contiguous NumPy array where it lies, so that kernels reach it and copies are queued.");
  m.def("unordered", &unordered, "array"_a,
        "The same array, for kernels that signal each other and so must not wait for each other.");
  add_function_shortcut<new_array<false>>(m, "empty");
  add_function_shortcut<new_array<true>>(m, "zeros");
}

}  // namespace cuspid::python
