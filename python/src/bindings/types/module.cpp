// cuspid.bindings._types: the part of the bindings that cuspid.core imports. It is written against
// Python's C API alone, which keeps its import to a dlopen and three classes.

#include <Python.h>

#include "bindings/types/handles.hpp"
#include "bindings/types/lookups.hpp"
#include "common/free_threading.hpp"

namespace {

/// Sets `__module__`, of an immutable class too.
PyObject* set_module(PyObject* /*module*/, PyObject* arguments) {
  PyTypeObject* type = nullptr;
  PyObject* name = nullptr;
  if (PyArg_ParseTuple(arguments, "O!U", &PyType_Type, &type, &name) == 0 ||
      PyDict_SetItemString(type->tp_dict, "__module__", name) != 0) {
    return nullptr;
  }
  PyType_Modified(type);
  Py_RETURN_NONE;
}

}  // namespace

PyMODINIT_FUNC PyInit__types() {
  using namespace cuspid::python;
  static PyMethodDef methods[] = {{"__getattr__", make_handle_class, METH_O, nullptr},
                                  {"describe", describe_handle_class, METH_O, nullptr},
                                  {"set_module", set_module, METH_VARARGS, nullptr},
                                  {}};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "cuspid.bindings._types",
                                "Handle classes, each made at its first use, and quick lookups.", -1,
                                methods};
  PyObject* module = PyModule_Create(&definition);
  if (module != nullptr && !(add_handle_base(module) && add_lookups(module))) Py_CLEAR(module);
  return declare_free_threaded(module);
}
