#include "view/cupy.hpp"

namespace cuspid::python {
namespace {

/// Reads an attribute by a name that is interned once.
class Attribute {
 public:
  explicit Attribute(const char* name) noexcept : name_(PyUnicode_InternFromString(name)) {}
  nb::object operator()(nb::handle object) const { return nb::getattr(object, name_); }

 private:
  nb::handle name_;
};

struct CuPy {
  PyTypeObject* array_class;
  nb::handle get_current_stream;
};

/// Null until the program has imported it.
const CuPy* imported_cupy() {
  static constinit CuPy cupy{};
  if (cupy.array_class != nullptr) return &cupy;
  static PyObject* const name = PyUnicode_InternFromString("cupy");
  const nb::handle module = PyDict_GetItem(PyImport_GetModuleDict(), name);
  if (!module.is_valid() || !nb::hasattr(module, "ndarray") || !nb::hasattr(module, "cuda")) return nullptr;
  cupy.get_current_stream = nb::object(module.attr("cuda").attr("get_current_stream")).release();
  cupy.array_class = reinterpret_cast<PyTypeObject*>(nb::object(module.attr("ndarray")).release().ptr());
  return &cupy;
}

/// NumPy has one object for each built-in dtype, so a few are remembered by identity.
DataType remembered_type(const nb::object& dtype) {
  static constinit std::array<std::pair<PyObject*, DataType>, 16> known{};
  for (auto& [object, type] : known) {
    if (object == dtype.ptr()) return type;
    if (object == nullptr) {
      const DataType found = data_type_of(dtype);  // It may let other threads run.
      if (object == nullptr) std::tie(object, type) = std::pair(dtype.inc_ref().ptr(), found);
      return found;
    }
  }
  return data_type_of(dtype);
}

}  // namespace

std::optional<ArrayFacts> cupy_facts(nb::handle array) {
  const CuPy* cupy = imported_cupy();
  if (cupy == nullptr || !Py_IS_TYPE(array.ptr(), cupy->array_class)) return std::nullopt;
  static const Attribute data("data");
  static const Attribute ptr("ptr");
  static const Attribute dtype("dtype");
  static const Attribute flags("flags");
  static const Attribute c_contiguous("c_contiguous");
  void* first = pointer_argument(ptr(data(array)), "the data pointer");
  if (first == nullptr) return std::nullopt;
  ArrayFacts facts = locate(first);
  facts.type = remembered_type(dtype(array));
  facts.is_contiguous = is_true(c_contiguous(flags(array)));
  facts.producer = static_cast<CUstream_st*>(pointer_argument(ptr(cupy->get_current_stream()), "the stream"));
  return facts;
}

}  // namespace cuspid::python
