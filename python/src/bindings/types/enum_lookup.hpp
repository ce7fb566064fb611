#pragma once

#include <Python.h>

namespace cuspid::python {

/// Adds `EnumLookup` to the module: the base of the enums' metaclass, which makes `E(value)` and `E.NAME`
/// cost one dictionary lookup. False, with an error set, on failure.
bool add_enum_lookup(PyObject* module);

}  // namespace cuspid::python
