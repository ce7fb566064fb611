#include "bindings/types/lookups.hpp"

#include "common/free_threading.hpp"

namespace cuspid::python {
namespace {

PyObject* singletons_name = nullptr;

PyTypeObject* as_type(PyObject* type) { return reinterpret_cast<PyTypeObject*>(type); }

PyObject* member_by_value(PyObject* type, PyObject* const* arguments, std::size_t count, PyObject* keywords) {
  if (keywords == nullptr && PyVectorcall_NARGS(count) == 1 && PyLong_Check(arguments[0])) {
    if (PyObject* members = new_dict_item(as_type(type)->tp_dict, singletons_name)) {
      PyObject* member = new_dict_item(members, arguments[0]);
      Py_DECREF(members);
      if (member != nullptr || PyErr_Occurred() != nullptr) return member;
    }
  }
  return call_slowly(type, arguments, count, keywords);
}

int init_enum(PyObject* type, PyObject* arguments, PyObject* keywords) {
  as_type(type)->tp_vectorcall = member_by_value;
  return PyType_Type.tp_init(type, arguments, keywords);
}

PyObject* member_by_name(PyObject* type, PyObject* name) {
  PyObject* found = PyUnicode_CheckExact(name) ? new_class_attribute(as_type(type), name) : nullptr;
  if (found != nullptr && Py_IS_TYPE(found, as_type(type))) return found;
  Py_XDECREF(found);
  return PyType_Type.tp_getattro(type, name);
}

PyObject* module_member(PyObject* module, PyObject* name) {
  // PyModule_GetDict would first walk the bases.
  PyObject* members =
      *reinterpret_cast<PyObject**>(reinterpret_cast<char*>(module) + PyModule_Type.tp_dictoffset);
  PyObject* found = PyUnicode_CheckExact(name) ? new_dict_item(members, name) : nullptr;
  return found != nullptr ? found : PyModule_Type.tp_getattro(module, name);
}

bool add_class(PyObject* module, const char* path, PyTypeObject& base, PyType_Slot* slots, unsigned flags) {
  flags |= Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE;
  PyType_Spec spec{path, 0, 0, flags, slots};
  PyObject* type = PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(&base));
  const bool added = type != nullptr && PyModule_AddType(module, as_type(type)) == 0;
  Py_XDECREF(type);
  return added;
}

}  // namespace

PyObject* call_slowly(PyObject* type, PyObject* const* arguments, std::size_t count, PyObject* keywords) {
  const Py_ssize_t positional = PyVectorcall_NARGS(count);
  PyObject* tuple = PyTuple_New(positional);
  PyObject* named = tuple != nullptr && keywords != nullptr ? PyDict_New() : nullptr;
  bool is_complete = tuple != nullptr && (keywords == nullptr || named != nullptr);
  for (Py_ssize_t i = 0; is_complete && i < positional; ++i)
    PyTuple_SET_ITEM(tuple, i, Py_NewRef(arguments[i]));
  for (Py_ssize_t i = 0; is_complete && named != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    is_complete = PyDict_SetItem(named, PyTuple_GET_ITEM(keywords, i), arguments[positional + i]) == 0;
  }
  PyObject* made = is_complete ? PyType_Type.tp_call(type, tuple, named) : nullptr;
  Py_XDECREF(tuple);
  Py_XDECREF(named);
  return made;
}

bool add_lookups(PyObject* module) {
  singletons_name = PyUnicode_InternFromString("__singletons__");
  PyType_Slot of_enums[] = {{Py_tp_init, reinterpret_cast<void*>(init_enum)},
                            {Py_tp_getattro, reinterpret_cast<void*>(member_by_name)},
                            {}};
  PyType_Slot of_modules[] = {{Py_tp_getattro, reinterpret_cast<void*>(module_member)}, {}};
  return singletons_name != nullptr &&
         add_class(module, "cuspid.bindings._types.EnumLookup", PyType_Type, of_enums,
                   Py_TPFLAGS_IMMUTABLETYPE) &&
         add_class(module, "cuspid.bindings._types.ModuleLookup", PyModule_Type, of_modules, 0);
}

}  // namespace cuspid::python
