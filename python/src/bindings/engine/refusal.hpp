#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <string>

#include "common/errors.hpp"
#include "common/free_threading.hpp"
#include "cuspid/native/text.hpp"

namespace cuspid::bindings {

namespace nb = nanobind;

/// A value that cannot be converted. Whoever knows the argument or field adds its name to the message.
struct Refusal : std::runtime_error {
  Refusal(PyObject* kind, const std::string& message) : std::runtime_error(message), kind(kind) {}
  PyObject* kind;  ///< The Python exception class.
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(PyObject* kind, const Parts&... parts) {
  throw Refusal(kind, concat(parts...));
}

[[noreturn, gnu::cold]] inline void refuse_type(const char* expected, PyObject* given) {
  refuse(PyExc_TypeError, "expected ", expected, ", not ", Py_TYPE(given)->tp_name);
}

/// Sets the pending Python error from the exception being handled.
[[gnu::cold]] inline void report(const std::exception& error, const std::string& subject) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) {
    PyErr_Format(refusal->kind, "%s: %s", subject.c_str(), error.what());
  } else {
    python::set_error_from_exception();
  }
}

/// Takes a new reference from Python's C API, which returns null with an error set.
inline nb::object checked(PyObject* made) {
  if (made == nullptr) [[unlikely]]
    nb::raise_python_error();
  return nb::steal(made);
}

}  // namespace cuspid::bindings
