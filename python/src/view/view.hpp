#pragma once

#include "common/binding.hpp"
#include "common/owner.hpp"
#include "cuspid/array.hpp"

namespace cuspid::python {

/// Python's StridedMemoryView. Copy the base to use it without the GIL.
struct View : StridedMemoryView {
  Link exporter = {};
  nb::object dtype = {};  ///< NumPy's; unset until it is needed, unless type() cannot give it.
};

/// Python's cuspid.Array.
struct PythonArray : Array {
  nb::object dtype;
  /// The CUDA array interface has no end, so what it has lent lasts as long as the object, by stream.
  std::vector<std::pair<CUstream_st*, Owner>> loans = {};
};

// import.cpp: other libraries' arrays as views. `stream_ptr` is made to wait for the array's producer; it is
// a Stream or its handle, or -1 for no ordering.

View view_from_dlpack(nb::handle array, nb::handle stream_ptr);
View view_from_cuda_array_interface(nb::handle array, nb::handle stream_ptr);
View view_from_array_interface(nb::handle array);
View view_from_any_interface(nb::handle array, nb::handle stream_ptr);

/// Any array or bytes, for a copy or launch that is about to be queued on `stream`, which may be null.
View view_for_work(nb::handle array, const Stream* stream);
/// As view_for_work(), without the shape. `previous` is an earlier array of the call, or null.
std::pair<ArrayFacts, Owner> array_for_launch(nb::handle array, const Stream* stream,
                                              const ArrayFacts* previous);
/// A quick test that holds for torch, CuPy, JAX and views, and never for NumPy.
bool is_device_array_class(nb::handle object) noexcept;
bool offers_array(nb::handle object);

/// The stream that an exchange protocol's integer stands for; nothing for -1.
std::optional<CUstream_st*> protocol_stream(nb::handle stream);
/// That stream as it is meant for `array`: the default ones are those of its device.
Stream consumer_stream(const ArrayFacts& array, CUstream_st* handle, Owner owner = nullptr);
/// Makes that stream wait for the work on `view`.
void order_before(const StridedMemoryView& view, CUstream_st* consumer);

// export.cpp: views as other libraries see them.

/// Of a View, an Array, or a Buffer as bytes; nothing for another object.
std::optional<View> own_view(nb::handle object);
/// Adds `__dlpack__` and `__dlpack_device__` to a class that own_view() knows.
void def_dlpack(nb::handle type);
/// For one of those classes.
void add_dlpack_shortcut(nb::handle type);
void def_exchange_table(nb::handle type);
nb::dict cuda_array_interface(PythonArray& array);
/// Adds `__array__`, where NumPy comes when the buffer protocol fails. It would otherwise wrap the object.
void def_numpy_conversion(nb::handle type);
/// The slots of the buffer protocol, for a class that own_view() knows.
int get_buffer(PyObject* self, Py_buffer* out, int flags);
void release_buffer(PyObject* self, Py_buffer* out);

// dtype.cpp

/// `numpy.dtype(dtype)`, which must not hold Python objects.
nb::object dtype_argument(nb::handle dtype);
struct ElementType {
  nb::object dtype;
  DataType type;
  std::int64_t itemsize;
};
/// As dtype_argument(), and quick for the usual ones. It must have no axes of its own.
ElementType element_type(nb::handle dtype);
/// Reads the likes of "<f4" without NumPy.
std::optional<DataType> plain_number(std::string_view typestr);
DataType data_type_of(nb::handle dtype);
std::int64_t itemsize_of(nb::handle dtype);
/// None for an unknown type.
nb::object dtype_of(const View& view);

// layout.cpp

/// NumPy's basic indexing, without new axes.
std::vector<Index> indices_argument(nb::handle key, std::size_t ndim);
Extents shape_argument(nb::handle shape, const char* name = "shape");
nb::tuple numbers_object(StridedLayout::Numbers numbers);
void bind_layout(nb::module_& m);

// view.cpp

/// Copies between any two arrays. A plain Buffer takes the shape and type of the other one.
void copy_arrays(nb::handle destination, nb::handle source, const std::optional<Stream>& stream);
/// The library sees only the size of a record, a date and the like.
void check_same_dtype(const View& to, const View& from);
/// A Buffer, or a contiguous Array as one; nothing for another object.
std::optional<Buffer> buffer_of(nb::handle object);
/// As that, and throws for another object.
Buffer buffer_argument(nb::handle object, const char* name);

// array_values.cpp

/// The bytes of `value` as an element of the array.
std::vector<std::byte> value_as_element(nb::handle value, DataType type, nb::handle dtype);
/// A new NumPy array with the values of any library's.
nb::object to_host(nb::handle array, nb::handle stream);

void bind_array(nb::module_& m);
void bind_array_functions(nb::module_& m);

}  // namespace cuspid::python
