#include "view/array_interface.hpp"

#include "common/owner.hpp"
#include "cuspid/device.hpp"

namespace cuspid::python {
namespace {

PyObject* const version_key = PyUnicode_InternFromString("version");
PyObject* const data_key = PyUnicode_InternFromString("data");
PyObject* const shape_key = PyUnicode_InternFromString("shape");
PyObject* const strides_key = PyUnicode_InternFromString("strides");
PyObject* const typestr_key = PyUnicode_InternFromString("typestr");
PyObject* const mask_key = PyUnicode_InternFromString("mask");
PyObject* const stream_key = PyUnicode_InternFromString("stream");

}  // namespace

ArrayInterface::ArrayInterface(nb::handle array, nb::object fields)
    : array_(array), fields_(std::move(fields)) {
  if (!PyDict_Check(fields_.ptr()))
    fail<ExchangeError>("an array interface must be a dict, got ", class_of(fields_));
  if (!is_free_threaded) return;
  fields_ = nb::steal(PyDict_Copy(fields_.ptr()));  // Its values are borrowed below.
  if (!fields_.is_valid()) throw nb::python_error();
}

bool ArrayInterface::is_current() const { return integer_argument(required(version_key), "version") >= 3; }

void ArrayInterface::require_current() const {
  if (!is_current()) throw ExchangeError("only an array interface of v3 or above is supported");
}

bool ArrayInterface::is_readonly() const {
  std::ignore = data();  // It checks the field.
  return is_true(required(data_key)[1]);
}

View ArrayInterface::host_view() const {
  require_current();
  static PyObject* const masked_arrays = PyUnicode_InternFromString("numpy.ma");
  if (const nb::object module = nb::steal(new_dict_item(PyImport_GetModuleDict(), masked_arrays));
      module.is_valid() && nb::hasattr(array_, "_mask") &&
      nb::isinstance(array_, module.attr("MaskedArray"))) {
    throw TypeMismatch("the hidden values of a masked array would become data; pass array.filled(value)");
  }
  // The interface of a NumPy scalar points into a temporary that only the dictionary holds.
  const bool is_temporary = PyDict_GetItemString(fields_.ptr(), "__ref") != nullptr;
  return view({.data = data()}, own(is_temporary ? nb::handle(fields_) : array_));
}

View ArrayInterface::device_view(bool orders) const {
  void* first = data();
  ArrayFacts facts = first != nullptr
                         ? locate(first)
                         : ArrayFacts{.space = MemorySpace::device, .device_id = Device().ordinal()};
  if (const nb::handle stream = optional(stream_key); orders && !stream.is_none())
    facts.producer = protocol_stream(stream);
  if (orders && !is_current()) facts.producer = nullptr;  // Before version 3 the default stream is meant.
  return view(facts, own(array_));
}

nb::handle ArrayInterface::optional(PyObject* key) const {
  PyObject* value = PyDict_GetItem(fields_.ptr(), key);
  return value != nullptr ? value : Py_None;
}

nb::handle ArrayInterface::required(PyObject* key) const {
  const nb::handle value = optional(key);
  if (value.is_none())
    fail<ExchangeError>("the array interface of ", class_of(array_), " lacks ", repr_of(key));
  return value;
}

void* ArrayInterface::data() const {
  if (!optional(mask_key).is_none()) throw ExchangeError("mask is not supported");
  const nb::handle pair = required(data_key);
  if (!PyTuple_Check(pair.ptr()) && !PyList_Check(pair.ptr()))
    fail<ExchangeError>("the data of an array interface must be (address, is_readonly), got ",
                        class_of(pair));
  return pointer_argument(pair[0], "the data pointer");
}

View ArrayInterface::view(ArrayFacts facts, Owner owner) const {
  const nb::handle typestr = required(typestr_key);
  std::string_view text;
  if (!nb::try_cast(typestr, text)) fail<ExchangeError>("typestr must be a str, got ", class_of(typestr));
  nb::object dtype;
  if (const auto number = plain_number(text)) {
    facts.type = *number;
  } else {
    // The string names neither the fields of a record nor the types of ml_dtypes.
    const nb::object own_dtype = nb::getattr(array_, "dtype", nb::none());
    dtype = dtype_argument(nb::hasattr(own_dtype, "isnative") ? nb::handle(own_dtype) : typestr);
    facts.type = data_type_of(dtype);
  }
  facts.is_readonly = is_true(required(data_key)[1]);
  const auto itemsize = dtype.is_valid() ? itemsize_of(dtype) : static_cast<std::int64_t>(facts.type.size());
  const Extents shape = shape_argument(required(shape_key));
  const nb::handle strides = optional(strides_key);
  StridedLayout layout = strides.is_none() ? StridedLayout(shape, itemsize)
                                           : StridedLayout::from_byte_strides(
                                                 shape, shape_argument(strides, "strides"), itemsize);
  return {{facts, std::move(layout), std::move(owner)}, nb::borrow(array_), dtype};
}

}  // namespace cuspid::python
