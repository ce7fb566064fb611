#include "cuspid/program.hpp"

#include <array>

#include "bindings/handle.hpp"
#include "compile/area.hpp"

namespace cuspid::python {
namespace {

std::string lower_case(nb::handle text, const char* name) {
  if (!nb::isinstance<nb::str>(text)) fail<TypeMismatch>(name, " must be a str, got ", class_of(text));
  return text_argument(text.attr("lower")(), name);
}

void construct_program(Program* self, nb::handle code, nb::handle code_type, nb::handle options) {
  if (const std::string language = lower_case(code_type, "code_type"); language != "c++") {
    fail<std::runtime_error>("Unsupported code_type '", language, "'; it must be 'c++'");
  }
  if (!nb::isinstance<nb::str>(code)) fail<TypeMismatch>("c++ code must be a str, got ", class_of(code));
  const std::string source = text_argument(code, "code");
  ProgramOptions settings = program_options_argument(options);
  new (self) Program(unlocked([&] { return Program(source, std::move(settings)); }));
}

ObjectCode compile_program(Program self, nb::handle target_type, nb::handle name_expressions,
                           nb::handle logs) {
  const std::string target_name = lower_case(target_type, "target_type");
  const auto target = parse_code_type(target_name);
  if (!target)
    fail<std::invalid_argument>("Unsupported target_type \"", target_name,
                                "\": C++ compiles to cubin, ptx or ltoir");
  if (nb::isinstance<nb::str>(name_expressions))
    throw TypeMismatch("name_expressions must be a sequence of str, not one str");
  std::string log;
  CompileOptions options{.target = *target, .log = logs.is_none() ? nullptr : &log};
  if (!name_expressions.is_none()) {
    for (const nb::handle expression : name_expressions)
      options.name_expressions.push_back(text_argument(expression, "a name expression"));
  }
  ObjectCode code = unlocked([&] { return self.compile(options); });
  // cuda.core passes on the NUL that ends the log.
  if (!log.empty())
    logs.attr("write")(nb::bytes(log.c_str(), log.size() + 1).attr("decode")("utf-8", "replace"));
  return code;
}

nb::object pch_status(const Program& self) {
  static constinit Imported type("cuspid.core.typing", "PCHStatusType");
  constexpr std::array names{"created", "not_attempted", "failed"};
  const auto status = self.pch_status();
  return status ? (*type)(names[static_cast<std::size_t>(*status)]) : nb::none();
}

}  // namespace

void bind_program(nb::module_& m) {
  static constinit Imported backend_type("cuspid.core.typing", "CompilerBackendType");
  bind_class<Program>(m, "cuspid.core", "Program", nb::is_weak_referenceable(),
                      "Source code and the options to compile it with.")
      .def("__init__", &construct_program, "code"_a.none(), "code_type"_a, "options"_a = nb::none())
      .def("compile", &compile_program, "target_type"_a, "name_expressions"_a.none() = nb::tuple(),
           "logs"_a = nb::none(),
           "Compile to 'cubin', 'ptx' or 'ltoir'. `name_expressions` lists templates and other C++ names to "
           "make "
           "available, and warnings go to `logs.write`.")
      .def(
          "close", [](Program& self) { self.close(); },
          "Release the compiler's memory. Compiled code lives on.")
      .def_prop_ro("is_closed", [](const Program& self) { return self.is_closed(); })
      .def_prop_ro("backend", [](const Program&) { return (*backend_type)("NVRTC"); })
      .def_prop_ro("handle",
                   [](const Program& self) { return make_handle<"nvrtcProgram">(address(self.native())); })
      .def_prop_ro("pch_status", &pch_status,
                   "What became of the precompiled header, if the options ask for one.")
      .def("__repr__", [](const Program&) { return "<Program backend='NVRTC'>"; });

  m.def("nvrtc_flags", [](nb::handle options) {
    nb::list flags;
    for (const std::string& flag : program_options_argument(options).nvrtc_flags())
      flags.append(nb::bytes(flag.data(), flag.size()));
    return flags;
  });
}

}  // namespace cuspid::python
