#include <vector>

#include "compile/area.hpp"
#include "cuspid/native/program_option_fields.hpp"

namespace cuspid::python {
namespace {

bool is_list(nb::handle value) { return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()); }

/// Reads one field, which is not None, by the type of its C++ twin.
struct FieldReader {
  nb::handle value;
  const char* name;

  void operator()(bool& field) const { field = is_true(value); }
  void operator()(std::string& field) const {
    field = PyLong_Check(value.ptr()) ? repr_of(value) : text_argument(value, name);
  }
  void operator()(int& field) const {
    const std::int64_t number = integer_argument(value, name);
    if (!std::in_range<int>(number))
      fail<std::overflow_error>(name, " is ", number, ", which does not fit in 32 bits");
    field = static_cast<int>(number);
  }
  template <class T>
  void operator()(std::optional<T>& field) const {
    (*this)(field.emplace());
  }
  template <class T>
  void operator()(std::vector<T>& field) const {
    if (!is_list(value)) return (*this)(field.emplace_back());
    for (const nb::handle item : value) FieldReader{item, name}(field.emplace_back());
  }
};

bool is_macro_with_value(nb::handle macro) {
  return PyTuple_Check(macro.ptr()) && nb::len(macro) == 2 && nb::isinstance<nb::str>(macro[0]) &&
         nb::isinstance<nb::str>(macro[1]);
}

std::string read_macro(nb::handle macro) {
  if (nb::isinstance<nb::str>(macro)) return text_argument(macro, "define_macro");
  if (is_macro_with_value(macro)) return read_macro(macro[0]) + '=' + read_macro(macro[1]);
  fail<std::runtime_error>(
      "Expected define_macro to be a str, a (name, value) tuple of two str, or a sequence of those; got ",
      repr_of(macro));
}

std::vector<std::string> read_macros(nb::handle macros) {
  if (!is_list(macros) || is_macro_with_value(macros)) return {read_macro(macros)};
  std::vector<std::string> result;
  for (const nb::handle macro : macros) result.push_back(read_macro(macro));
  return result;
}

}  // namespace

ProgramOptions program_options_argument(nb::handle options) {
  static constinit Imported type("cuspid.core", "ProgramOptions");
  const nb::object given = options_argument(options, type);
  ProgramOptions result;
  if (given.is_none()) return result;
  if (const nb::object name = given.attr("name"); !name.is_none()) result.name = text_argument(name, "name");
  if (const nb::object arch = given.attr("arch"); !arch.is_none()) FieldReader{arch, "arch"}(result.arch);
  for (const auto& field : native::program_option_fields()) {
    const nb::object value = given.attr(field.name);
    if (value.is_none()) continue;
    if (std::string_view(field.name) == "define_macro") {
      result.define_macro = read_macros(value);
    } else {
      std::visit([&](auto member) { FieldReader{value, field.name}(result.*member); }, field.member);
    }
  }
  return result;
}

}  // namespace cuspid::python
