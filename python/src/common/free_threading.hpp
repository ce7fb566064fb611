#pragma once

// Wherever the extensions say that something needs the GIL, a free-threaded Python has BindingLock instead.
// It is a critical section, which Python gives up whenever the thread detaches. So, like the GIL, it is never
// held during a driver call or a wait, and any call into Python may let another thread in.

#include <Python.h>

#include <cstddef>

namespace cuspid::python {

#ifdef Py_GIL_DISABLED
inline constexpr bool is_free_threaded = true;

/// Every way from Python into an extension takes one, except those that only destroy an object.
class BindingLock {
 public:
  BindingLock() noexcept { PyCriticalSection_Begin(&section_, object()); }
  BindingLock(const BindingLock&) = delete;
  BindingLock& operator=(const BindingLock&) = delete;
  ~BindingLock() { PyCriticalSection_End(&section_); }

  /// Only its mutex is used.
  static PyObject* object() noexcept {
    static constinit PyObject holder{};
    return &holder;
  }

 private:
  PyCriticalSection section_;
};

inline bool is_sole_reference(PyObject* object) noexcept {
  return PyUnstable_Object_IsUniquelyReferenced(object);
}
inline bool revive(PyObject* object) noexcept { return PyUnstable_TryIncRef(object); }

inline PyObject* new_dict_item(PyObject* dict, PyObject* key) noexcept {
  PyObject* item = nullptr;
  PyDict_GetItemRef(dict, key, &item);
  return item;
}

inline PyObject* new_class_attribute(PyTypeObject* type, PyObject* name) noexcept {
  return _PyType_LookupRef(type, name);
}

inline PyObject* declare_free_threaded(PyObject* module) noexcept {
  if (module != nullptr) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
  return module;
}
#else
inline constexpr bool is_free_threaded = false;

struct [[maybe_unused]] BindingLock {};

/// Whether nobody else can see the object, so that it may be changed or used again.
inline bool is_sole_reference(PyObject* object) noexcept { return Py_REFCNT(object) == 1; }
/// Takes a reference to an instance of nanobind's, unless it is being destroyed.
inline bool revive(PyObject* object) noexcept {
  return Py_REFCNT(object) > 0 && Py_NewRef(object) != nullptr;
}

/// A new reference, or null. Another thread may replace the item at any time.
inline PyObject* new_dict_item(PyObject* dict, PyObject* key) noexcept {
  return Py_XNewRef(PyDict_GetItemWithError(dict, key));
}

/// Likewise, from the class or its bases.
inline PyObject* new_class_attribute(PyTypeObject* type, PyObject* name) noexcept {
  return Py_XNewRef(_PyType_Lookup(type, name));
}

/// For a module that nanobind does not make; returns it.
inline PyObject* declare_free_threaded(PyObject* module) noexcept { return module; }
#endif

}  // namespace cuspid::python
