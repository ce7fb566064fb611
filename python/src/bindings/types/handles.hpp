#pragma once

#include <Python.h>

#include <span>

#include "bindings/handle_object.hpp"

namespace cuspid::python {

struct HandleRow {
  const char* path;  ///< Module and class, such as "cuspid.bindings.driver.CUstream".
  const char* base;  ///< The name of the class it derives from, or null.
  Cell cell;
  bool is_pointer;
};

/// Generated from the headers.
extern const std::span<const HandleRow> handle_rows;

/// Adds the base class `Handle` to the module. False, with an error set, on failure.
bool add_handle_base(PyObject* module);

/// The size of a handle class and whether it is a pointer. None for anything else, subclasses included.
PyObject* describe_handle_class(PyObject* module, PyObject* type);

/// The module's __getattr__: makes a handle class at its first use.
PyObject* make_handle_class(PyObject* module, PyObject* name);

}  // namespace cuspid::python
