// NumPy's dtypes and the library's.

#include "view/view.hpp"

namespace cuspid::python {
namespace {

constinit Imported numpy_dtype("numpy", "dtype");

}  // namespace

nb::object dtype_argument(nb::handle dtype) {
  nb::object result = (*numpy_dtype)(dtype);
  if (is_true(result.attr("hasobject")))
    fail<TypeMismatch>(repr_of(result), " holds Python objects, which a device cannot use");
  return result;
}

DataType data_type_of(nb::handle dtype) {
  const DataType opaque{DataType::Kind::opaque};
  if (!is_true(dtype.attr("isnative"))) return opaque;
  return DataType::named(nb::cast<std::string>(dtype.attr("name"))).value_or(opaque);
}

std::int64_t itemsize_of(nb::handle dtype) { return nb::cast<std::int64_t>(dtype.attr("itemsize")); }

nb::object dtype_of(const View& view) {
  if (view.dtype.is_valid()) return view.dtype;
  const DataType type = view.type();
  if (!type.is_known()) return nb::none();
  const std::string name = type.name();
  if (type.lanes != 1) {
    PyErr_Format(PyExc_NotImplementedError, "NumPy has no vector dtype %s", name.c_str());
    throw nb::python_error();
  }
  if (!DataType::named(name)) fail<TypeMismatch>("Unsupported dtype ", name);
  if (type.kind != DataType::Kind::bfloat && !name.starts_with("float8")) return (*numpy_dtype)(name);
  const nb::object extras = nb::steal(PyImport_ImportModule("ml_dtypes"));
  if (extras.is_valid()) return (*numpy_dtype)(extras.attr(name.c_str()));
  PyErr_Format(PyExc_NotImplementedError, "NumPy needs ml_dtypes to be installed for %s", name.c_str());
  throw nb::python_error();
}

}  // namespace cuspid::python
