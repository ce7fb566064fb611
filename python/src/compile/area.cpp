#include "compile/area.hpp"

#include "cuspid/toolchain.hpp"

namespace cuspid::python {

std::optional<std::string_view> utf8_view(nb::handle text) noexcept {
  Py_ssize_t size = 0;
  if (const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size)) return std::string_view(bytes, size);
  PyErr_Clear();
  return std::nullopt;
}

std::string lower_case_argument(nb::handle text, const char* name) {
  if (!nb::isinstance<nb::str>(text)) fail<TypeMismatch>(name, " must be a str, got ", class_of(text));
  return text_argument(text.attr("lower")(), name);
}

std::string bytes_argument(nb::handle object) {
  const auto bytes = nb::steal<nb::bytes>(PyBytes_FromObject(object.ptr()));
  if (!bytes.is_valid()) throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

nb::list to_bytes_list(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_bytes(text));
  return list;
}

void bind_compile_area(nb::module_& m) {
  bind_kernel(m);
  bind_object_code(m);
  bind_program(m);
  Py_AtExit(native::close_compilers);  // Daemon threads may still be compiling.
}

}  // namespace cuspid::python
