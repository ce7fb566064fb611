#pragma once

#include <Python.h>

#include <cstddef>

namespace cuspid::python {

/// Adds two classes to the module. `EnumLookup`, the base of the enums' metaclass, makes `E(value)` and
/// `E.NAME` cost one dictionary lookup. `ModuleLookup` does so for the members of a module that has a
/// __getattr__, which keeps the interpreter from its own shortcut. False, with an error set, on failure.
bool add_lookups(PyObject* module);

/// What calling `type` does by default, for the cases that its tp_vectorcall leaves out.
PyObject* call_slowly(PyObject* type, PyObject* const* arguments, std::size_t count, PyObject* keywords);

}  // namespace cuspid::python
