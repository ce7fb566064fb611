#include "cuspid/program.hpp"

#include <array>

#include "bindings/handle.hpp"
#include "common/errors.hpp"
#include "compile/area.hpp"

namespace cuspid::python {
namespace {

SourceType source_type_argument(nb::handle code_type) {
  const std::string language = lower_case_argument(code_type, "code_type");
  if (language == "c++") return SourceType::cxx;
  if (language == "ptx") return SourceType::ptx;
  if (language == "nvvm") return SourceType::nvvm;
  fail<std::runtime_error>("Unsupported code_type='", language,
                           "' (supported_code_types=('c++', 'ptx', 'nvvm'))");
}

std::string source_argument(nb::handle code, SourceType type) {
  if (nb::isinstance<nb::str>(code)) return text_argument(code, "code");
  if (type != SourceType::nvvm)
    fail<TypeMismatch>("code must be str for code_type 'c++' and 'ptx', got ", class_of(code));
  if (PyObject_CheckBuffer(code.ptr()) == 0) {
    fail<TypeMismatch>("NVVM IR code must be provided as str, bytes, or bytearray, got ", class_of(code));
  }
  return bytes_argument(code);
}

ProgramOptions options_with_headers(nb::handle options, nb::handle headers) {
  ProgramOptions settings = program_options_argument(options);
  if (headers.is_none()) return settings;
  if (!nb::hasattr(headers, "items"))
    fail<TypeMismatch>("headers must map names to text, got ", class_of(headers));
  for (const nb::handle item : headers.attr("items")()) {
    settings.headers[text_argument(item[0], "a header's name")] = source_argument(item[1], SourceType::cxx);
  }
  return settings;
}

void construct_program(Program* self, nb::handle code, nb::handle code_type, nb::handle options,
                       nb::handle headers) {
  const SourceType type = source_type_argument(code_type);
  const std::string source = source_argument(code, type);
  ProgramOptions settings = options_with_headers(options, headers);
  new (self) Program(unlocked([&] { return Program(source, type, std::move(settings)); }));
}

CompileOptions request_argument(nb::handle target_type, nb::handle name_expressions) {
  const std::string name = lower_case_argument(target_type, "target_type");
  const auto target = parse_code_type(name);
  if (!target)
    fail<std::invalid_argument>("Unsupported target_type=\"", name,
                                "\"; the targets are cubin, ptx and ltoir");
  return {.target = *target, .name_expressions = name_expressions_argument(name_expressions)};
}

ObjectCode compile_program(Program self, nb::handle target_type, nb::handle name_expressions, nb::handle logs,
                           nb::handle cache) {
  CompileOptions request = request_argument(target_type, name_expressions);
  const auto store = cache.is_none() ? nullptr : cache_argument(cache);
  std::string log;
  request.log = logs.is_none() ? nullptr : &log;
  request.cache = store.get();
  ObjectCode code = unlocked([&] { return self.compile(request); });
  if (!log.empty()) logs.attr("write")(lenient_str(log + '\0'));  // cuda.core passes on the NUL that ends it.
  return code;
}

nb::object program_cache_key(Program self, nb::handle target_type, nb::handle name_expressions,
                             nb::handle extra_digest) {
  const CompileOptions request = request_argument(target_type, name_expressions);
  const auto digest = extra_digest.is_none() ? std::nullopt : std::optional(bytes_argument(extra_digest));
  const auto key = unlocked([&] { return self.cache_key(request, digest); });
  return key ? nb::object(to_bytes(*key)) : nb::none();
}

std::optional<Compiler> compiler_argument(nb::handle compiler) {
  if (compiler.is_none()) return std::nullopt;
  const std::string name = lower_case_argument(compiler, "compiler");
  if (name != "nvrtc" && name != "nvcc")
    fail<std::invalid_argument>("compiler is ", repr_of(compiler), ", but must be 'nvrtc', 'nvcc' or None");
  return name == "nvcc" ? Compiler::nvcc : Compiler::nvrtc;
}

ObjectCode compile_text(std::string_view source, const ProgramOptions& settings, nb::handle name_expressions,
                        nb::handle cache) {
  const auto expressions = name_expressions_argument(name_expressions);
  if (cache.is(Py_True)) return unlocked([&] { return compile(source, settings, expressions); });
  const auto store = cache.is(Py_False) || cache.is_none() ? nullptr : cache_argument(cache);
  return unlocked([&] { return compile(source, settings, expressions, store.get()); });
}

/// A call that is remembered takes about as long as copying its source and making its options would.
nb::object compile_source(nb::handle code, const nb::dict& options, nb::handle headers,
                          nb::handle name_expressions, nb::handle cache, nb::handle compiler) {
  std::string escaped;
  auto source = utf8_view(code);
  if (!source) source = escaped = source_argument(code, SourceType::cxx);
  if (options.empty() && headers.is_none() && compiler.is_none()) {
    static const auto& defaults = *new ProgramOptions;  // Daemon threads may compile during exit.
    return wrap(compile_text(*source, defaults, name_expressions, cache));
  }
  ProgramOptions settings = options_with_headers(options, headers);
  settings.compiler = compiler_argument(compiler);
  return wrap(compile_text(*source, settings, name_expressions, cache));
}

nb::object pch_status(const Program& self) {
  static constinit Imported type("cuspid.core.typing", "PCHStatusType");
  constexpr std::array names{"created", "not_attempted", "failed"};
  const auto status = self.is_closed() ? std::nullopt : self.pch_status();
  return status ? (*type)(names[static_cast<std::size_t>(*status)]) : nb::none();
}

const char* backend_name(const Program& self) {
  constexpr std::array names{"NVRTC", "NVVM", "nvJitLink", "driver", "nvcc"};
  return names[static_cast<std::size_t>(self.backend())];
}

nb::object program_handle(Program self) {
  void* handle = unlocked([&] { return self.native(); });
  if (self.backend() == CompilerBackend::nvrtc) return make_handle<"nvrtcProgram">(address(handle));
  return linker_handle(handle, self.backend() == CompilerBackend::driver);
}

}  // namespace

std::vector<std::string> name_expressions_argument(nb::handle expressions) {
  if (nb::isinstance<nb::str>(expressions))
    throw TypeMismatch("name_expressions must be a sequence of str, not one str");
  std::vector<std::string> texts;
  if (expressions.is_none() || (PyTuple_CheckExact(expressions.ptr()) && nb::len(expressions) == 0))
    return texts;
  for (const nb::handle expression : expressions)
    texts.push_back(text_argument(expression, "each of name_expressions"));
  return texts;
}

void bind_program(nb::module_& m) {
  static constinit Imported backend_type("cuspid.core.typing", "CompilerBackendType");
  bind_class<Program>(
      m, "cuspid.core", "Program", nb::is_weak_referenceable(),
      "Source code in 'c++', 'ptx' or 'nvvm', and the options to compile it with. `headers` maps "
      "the names in #include to their text.")
      .def("__init__", &construct_program, "code"_a.none(), "code_type"_a, "options"_a = nb::none(),
           nb::kw_only(), "headers"_a = nb::none())
      .def("compile", &compile_program, "target_type"_a, "name_expressions"_a.none() = nb::tuple(),
           "logs"_a = nb::none(), nb::kw_only(), "cache"_a = nb::none(),
           "Compile to 'cubin', 'ptx' or 'ltoir'. `name_expressions` lists templates and other C++ names to "
           "make available, warnings go to `logs.write`, and `cache` is a ProgramCacheResource.")
      .def(
          "close", [](Program& self) { self.close(); },
          "Release the compiler's memory. Compiled code lives on.")
      .def_prop_ro("is_closed", [](const Program& self) { return self.is_closed(); })
      .def_prop_ro("backend", [](const Program& self) { return (*backend_type)(backend_name(self)); })
      .def_prop_ro("handle", &program_handle)
      .def_prop_ro("pch_status", &pch_status,
                   "What became of the precompiled header, if the options ask for one.")
      .def("__repr__",
           [](const Program& self) { return concat("<Program backend='", backend_name(self), "'>"); });

  m.def("compile", &compile_source, "source"_a.none(), "options"_a, "headers"_a.none(),
        "name_expressions"_a.none(), "cache"_a.none(), "compiler"_a.none(),
        nb::sig("def compile(source: object, options: dict[str, object], headers: object, "
                "name_expressions: object, cache: object, compiler: object) -> ObjectCode"));
  m.def("program_cache_key", &program_cache_key, "program"_a, "target_type"_a, "name_expressions"_a.none(),
        "extra_digest"_a.none());
  m.def("nvrtc_flags",
        [](nb::handle options) { return to_bytes_list(program_options_argument(options).nvrtc_flags()); });
  m.def("nvvm_flags", [](nb::handle options, bool for_ltoir) {
    return to_bytes_list(program_options_argument(options).nvvm_flags(for_ltoir));
  });
}

}  // namespace cuspid::python
