#include "launch/records.hpp"

namespace cuspid::python {
namespace {

DataType field_type(std::string_view name) {
  if (name == "any") return {};
  if (name == "text") return RecordLayout::Field::text;
  return DataType::named(name).value_or(DataType{DataType::Kind::opaque});
}

}  // namespace

const RecordLayout* record_layout(nb::handle type) {
  constexpr Py_ssize_t most_remembered = 1024;
  static PyObject* const known = PyDict_New();
  if (const nb::object found = nb::steal(new_dict_item(known, type.ptr())); found.is_valid())
    return static_cast<const RecordLayout*>(PyLong_AsVoidPtr(found.ptr()));
  if (PyErr_Occurred() != nullptr) throw nb::python_error();

  static constinit Imported describe("cuspid._fields", "describe");
  const nb::object described = (*describe)(type, RecordLayout::compared_size);
  RecordLayout layout{nb::cast<std::string>(described[0]), nb::cast<std::uint64_t>(described[1]), {}};
  for (const nb::handle field : described[2]) {
    layout.fields.push_back({nb::cast<std::uint64_t>(field[0]), nb::cast<std::uint64_t>(field[1]),
                             field_type(nb::cast<std::string>(field[2]))});
  }
  const RecordLayout* shared = layout.shared();
  if (PyDict_GET_SIZE(known) >= most_remembered) PyDict_Clear(known);
  nb::handle{known}[type] = address(shared);
  return shared;
}

}  // namespace cuspid::python
