#pragma once

#include <nanobind/nanobind.h>

#include "cuspid/handle.hpp"

namespace cuspid::python {

/// A share in a Python object that any thread may drop. Without the GIL the reference is queued, and a
/// Python thread releases it later. None gives an empty Owner.
Owner own(nanobind::handle object);

/// Gives up a reference to a PyObject from any thread, as an Owner made by own() does.
void drop_reference(void* object) noexcept;

/// The object inside an Owner that own() made, else None.
nanobind::handle owned_object(const Owner& owner) noexcept;

/// A tp_traverse for a handle with an owner(). The collector is shown the reference only while nothing else
/// shares it, which lets an object that wraps its own stream or memory be collected.
template <class T>
int traverse_owner(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nanobind::inst_ready(self)) return 0;
  const T& handle = *nanobind::inst_ptr<T>(self);
  if (handle.share().use_count() == 1 && handle.owner().use_count() == 1) {
    const nanobind::handle object = owned_object(handle.owner());
    if (!object.is_none()) Py_VISIT(object.ptr());
  }
  return 0;
}

}  // namespace cuspid::python
