#pragma once

#include <nanobind/nanobind.h>

#include <cerrno>
#include <cstring>
#include <exception>
#include <filesystem>
#include <optional>

#include "cuspid/error.hpp"

namespace cuspid::python {

/// Sets the pending Python error to the class `name` of cuspid._errors.
inline void set_error(const char* name, const std::exception& error, std::optional<int> code = std::nullopt) {
  namespace nb = nanobind;
  const char* text = error.what();
  // Compiler logs quote source and paths, which need not be UTF-8.
  const auto message =
      nb::steal(PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace"));
  const nb::object raised = nb::module_::import_("cuspid._errors").attr(name)(message);
  if (code) raised.attr("code") = *code;
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

/// The exception translator for the library's own types. Others are thrown on, to nanobind's.
inline void translate_error(const std::exception_ptr& thrown, void* /*payload*/ = nullptr) {
  try {
    std::rethrow_exception(thrown);
  } catch (const OutOfMemory& error) {
    set_error("OutOfMemoryError", error, error.code());
  } catch (const CompileError& error) {
    set_error("NVRTCError", error, error.code());
  } catch (const Error& error) {
    set_error("CUDAError", error, error.code());
  } catch (const LibraryNotFound& error) {
    set_error("DynamicLibNotFoundError", error);
  } catch (const FunctionNotFound& error) {
    set_error("FunctionNotFoundError", error);
  } catch (const TypeMismatch& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    errno = error.code().value();
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path1().c_str());
  }
}

/// Sets the pending Python error from the exception being handled, for functions that bypass nanobind's
/// dispatch. Raising it through a nanobind function gives the same translation as everywhere else.
[[gnu::cold]] inline void set_error_from_exception() noexcept {
  const std::exception_ptr thrown = std::current_exception();
  const nanobind::object raise = nanobind::cpp_function([&thrown] { std::rethrow_exception(thrown); });
  Py_XDECREF(PyObject_CallNoArgs(raise.ptr()));
}

}  // namespace cuspid::python
