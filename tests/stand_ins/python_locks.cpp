// Tells ThreadSanitizer of the extension's BindingLock, which lies in a Python that was not built for it. The
// linker sends these calls here.

#include <Python.h>
#include <sanitizer/tsan_interface.h>

#include "common/free_threading.hpp"

namespace {

thread_local int sections = 0;

void take() {
  if (sections > 0) __tsan_acquire(cuspid::python::BindingLock::object());
}

void give() {
  if (sections > 0) __tsan_release(cuspid::python::BindingLock::object());
}

}  // namespace

// clang-format off
#define WRAP(Result, name, ...) \
  extern "C" Result __real_##name(__VA_ARGS__); \
  extern "C" Result __wrap_##name(__VA_ARGS__)

WRAP(void, PyCriticalSection_Begin, PyCriticalSection* section, PyObject* object) {
  give(), __real_PyCriticalSection_Begin(section, object), ++sections, take();
}
WRAP(void, PyCriticalSection2_Begin, PyCriticalSection2* section, PyObject* first, PyObject* second) {
  give(), __real_PyCriticalSection2_Begin(section, first, second), ++sections, take();
}
WRAP(void, PyCriticalSection_End, PyCriticalSection* section) {
  give(), --sections, __real_PyCriticalSection_End(section), take();
}
WRAP(void, PyCriticalSection2_End, PyCriticalSection2* section) {
  give(), --sections, __real_PyCriticalSection2_End(section), take();
}
WRAP(PyThreadState*, PyEval_SaveThread) { return give(), __real_PyEval_SaveThread(); }
WRAP(void, PyEval_RestoreThread, PyThreadState* thread) { __real_PyEval_RestoreThread(thread), take(); }
WRAP(PyGILState_STATE, PyGILState_Ensure) {
  const PyGILState_STATE state = __real_PyGILState_Ensure();
  return take(), state;
}
WRAP(void, PyGILState_Release, PyGILState_STATE state) { give(), __real_PyGILState_Release(state); }

// nanobind's locks call Python only if they have to wait.
WRAP(void, PyMutex_Lock, PyMutex* mutex) { give(), __real_PyMutex_Lock(mutex), __tsan_acquire(mutex), take(); }
WRAP(void, PyMutex_Unlock, PyMutex* mutex) { __tsan_release(mutex), __real_PyMutex_Unlock(mutex); }
// clang-format on
