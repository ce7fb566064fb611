#include "bindings/types/enum_lookup.hpp"

#include <Python.h>

namespace cuspid::python {
namespace {

PyObject* singletons_name = nullptr;

PyObject* own_attribute(PyObject* type, PyObject* name) {
  return PyDict_GetItemWithError(reinterpret_cast<PyTypeObject*>(type)->tp_dict, name);
}

PyObject* member_by_value(PyObject* type, PyObject* arguments, PyObject* keywords) {
  if (keywords == nullptr && PyTuple_GET_SIZE(arguments) == 1 &&
      PyLong_Check(PyTuple_GET_ITEM(arguments, 0))) {
    if (PyObject* members = own_attribute(type, singletons_name)) {
      if (PyObject* member = PyDict_GetItem(members, PyTuple_GET_ITEM(arguments, 0)))
        return Py_NewRef(member);
    }
  }
  return PyType_Type.tp_call(type, arguments, keywords);
}

PyObject* member_by_name(PyObject* type, PyObject* name) {
  PyObject* found = PyUnicode_CheckExact(name) ? own_attribute(type, name) : nullptr;
  if (found != nullptr && Py_IS_TYPE(found, reinterpret_cast<PyTypeObject*>(type))) return Py_NewRef(found);
  return PyType_Type.tp_getattro(type, name);
}

}  // namespace

bool add_enum_lookup(PyObject* module) {
  singletons_name = PyUnicode_InternFromString("__singletons__");
  if (singletons_name == nullptr) return false;
  PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(member_by_value)},
                         {Py_tp_getattro, reinterpret_cast<void*>(member_by_name)},
                         {}};
  PyType_Spec spec{"cuspid.bindings._types.EnumLookup", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                   slots};
  PyObject* type = PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(&PyType_Type));
  const bool added = PyModule_AddObjectRef(module, "EnumLookup", type) == 0;
  Py_XDECREF(type);
  return added;
}

}  // namespace cuspid::python
