// The descriptor of a struct's field.

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include <string>

#include "bindings/engine/structure.hpp"

namespace cuspid::bindings {
namespace {

struct Field {
  Field(std::string name, std::size_t offset, TypePtr type, bool is_readonly)
      : name(std::move(name)),
        offset(offset),
        type(std::move(type)),
        nested(dynamic_cast<const StructType*>(this->type.get())),
        is_readonly(is_readonly) {}

  [[nodiscard]] std::byte* cell_in(PyObject* object) const {
    if (!is_struct(object) || as_struct(object).size < offset + type->size) refuse_type("its struct", object);
    return as_struct(object).address + offset;
  }

  std::string name;
  std::size_t offset;
  TypePtr type;
  const StructType* nested;
  bool is_readonly;
};

PyObject* field_get(PyObject* self, PyObject* object, PyObject* /*type*/) {
  if (object == nullptr) return Py_NewRef(self);
  const python::BindingLock lock;
  const Field& field = *nb::inst_ptr<Field>(self);
  try {
    std::byte* cell = field.cell_in(object);
    StructObject& parent = as_struct(object);
    nb::object value = field.nested != nullptr ? field.nested->view(parent, cell)
                                               : field.type->load(cell, parent.root().keeper);
    return value.release().ptr();
  } catch (const std::exception& error) {
    report(error, field.name);
    return nullptr;
  }
}

int field_set(PyObject* self, PyObject* object, PyObject* value) {
  const python::BindingLock lock;
  const Field& field = *nb::inst_ptr<Field>(self);
  try {
    std::byte* cell = field.cell_in(object);
    if (value == nullptr) refuse(PyExc_AttributeError, "a field cannot be deleted");
    if (field.is_readonly) refuse(PyExc_AttributeError, "the field is not writable");
    if (as_struct(object).is_readonly) refuse(PyExc_ValueError, "the struct is read-only");
    as_struct(object).assign(*field.type, value, cell);
    return 0;
  } catch (const std::exception& error) {
    report(error, field.name);
    return -1;
  }
}

}  // namespace

void bind_fields(nb::module_& module) {
  static const PyType_Slot slots[] = {slot(Py_tp_descr_get, field_get), slot(Py_tp_descr_set, field_set), {}};
  nb::class_<Field>(module, "Field", nb::type_slots(slots), "A field of a C struct.")
      .def(nb::init<std::string, std::size_t, TypePtr, bool>())
      .def_ro("offset", &Field::offset)
      .def_prop_ro("size", [](const Field& field) { return field.type->size; });
}

}  // namespace cuspid::bindings
