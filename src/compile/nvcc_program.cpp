// CUDA C++ with host code in it, compiled by nvcc. Only its device side is run, so no host code is made.

#include <algorithm>

#include "base/source_files.hpp"
#include "compile/compiler.hpp"
#include "compile/cxx_source.hpp"
#include "compile/interruptible.hpp"
#include "compile/nvcc.hpp"
#include "compile/nvcc_flags.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "loader/nvrtc.hpp"
#include "os/files.hpp"
#include "search/places.hpp"

namespace cuspid::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_nvcc_error(const std::string& log) {
  throw CompileError(
      NVRTC_ERROR_COMPILATION,
      concat(NVRTC_ERROR_COMPILATION, ": NVRTC_ERROR_COMPILATION: compilation log of nvcc:\n\n", log));
}

std::string pointer_name(std::size_t index) { return concat("_Cuspid_pointer", index, '_'); }

/// nvcc cannot be asked for a symbol, but its PTX shows the one that a variable points to.
std::string pointers_to(const std::vector<std::string>& expressions) {
  std::string text;
  for (std::size_t i = 0; const std::string& expression : expressions) {
    text += under_name("name expression " + expression,
                       concat("static __device__ __attribute__((used)) const volatile void* ",
                              pointer_name(i++), " = (const volatile void*)(", expression, "\n);"));
  }
  return text;
}

/// Removes the value of a pointer from PTX, as the driver would have to resolve it, and returns its symbol.
std::string take_symbol(std::string& ptx, std::size_t index) {
  const std::size_t name = ptx.find(pointer_name(index));
  const std::size_t equals = ptx.find_first_of("=;", name);
  if (equals == std::string::npos || ptx[equals] != '=') return {};
  const std::size_t end = ptx.find(';', equals);
  std::string value = ptx.substr(equals + 2, end - equals - 2);
  ptx.erase(equals, end - equals);
  if (value.starts_with("generic(")) value = value.substr(8, value.size() - 9);
  return value.find_first_of("+()") == std::string::npos && std::isdigit(value[0] & 127) == 0 ? value : "";
}

class NvccProgram final : public ProgramState {
 public:
  NvccProgram(std::string text, ProgramOptions settings)
      : ProgramState(std::move(text), std::move(settings)), flags_(options), nvcc_(Nvcc::find()) {
    for (const auto& [name, header] : options.headers) {
      if (name.starts_with('/'))
        fail<std::invalid_argument>("nvcc needs a relative name for the header '", name, "'");
    }
  }

  [[nodiscard]] CompilerBackend backend() const override { return CompilerBackend::nvcc; }
  [[nodiscard]] void* native() const override { return nullptr; }

  void check(const CompileOptions& request) const override {
    require_target(request.target, "nvcc", {CodeType::cubin, CodeType::ptx});
    if (request.target == CodeType::cubin && !options.arch.starts_with("sm_")) {
      fail<std::invalid_argument>("nvcc makes no cubin for arch ", options.arch,
                                  "; use a real architecture, such as sm_90");
    }
  }

  [[nodiscard]] Fingerprint fingerprint(CodeType /*target*/) const override {
    std::string identity = concat("nvcc ", nvcc_->version.str(), ' ', nvcc_->host_compiler);
    for (const fs::path& part : nvcc_->parts) identity += os::file_stamp(part);
    std::vector<std::string> flags = flags_.own;
    for (const auto* more : {&flags_.preprocessor, &flags_.ptxas, &options.pre_include})
      flags.push_back(response_file(*more));
    return fingerprint_source(hash_command(identity, flags), source, options, header_search());
  }

  ObjectCode compile(const CompileOptions& request) override {
    const HeaderSurvey survey = survey_readable_headers(source, options, header_search());
    const os::ScratchFolder workspace(temporary_folder_for_nvcc());
    std::optional<SignatureProbe> probe;
    if (options.std != "c++11") probe = make_probe(source, options, survey, request, false);

    std::vector<std::string> expressions;
    const auto make_ptx = [&] {
      expressions = with_those_of(probe, request.name_expressions);
      const std::string file =
          write_sources((probe ? probe->text() : "") + pointers_to(expressions), workspace);
      return run({"-ptx", "-Xcompiler=@" + workspace.path("preprocessor"), file}, "code.ptx", workspace);
    };
    os::CommandOutcome outcome = make_ptx();
    if (!outcome.succeeded && probe && probe->appears_in(outcome.output)) {
      probe.reset();  // Errors must be those of the source alone.
      outcome = make_ptx();
    }
    refuse_misread_headers(survey, outcome.output);
    if (!outcome.succeeded) throw_nvcc_error(outcome.output);

    std::string image = workspace.read("code.ptx");
    std::vector<std::string> symbols;
    for (const std::string& expression : expressions) {
      if (symbols.emplace_back(take_symbol(image, symbols.size())).empty() &&
          symbols.size() <= request.name_expressions.size() && !options.fdevice_syntax_only) {
        throw_nvcc_error(concat("error: the name expression '", expression,
                                "' is neither a __global__ function nor the address of a __device__ or "
                                "__constant__ variable\n"));
      }
    }
    CodeInfo info = describe_code(options, request, probe, symbols, image);
    if (request.target == CodeType::cubin) image = assemble(image, workspace, outcome.output);
    if (request.log != nullptr) *request.log = outcome.output;
    return ObjectCode::from_image(request.target, std::move(image), std::move(info));
  }

 private:
  [[nodiscard]] HeaderSearch header_search() const {
    return {fs::path(options.name).parent_path(), nvcc_->folders, true, {"cuda_runtime.h"}};
  }

  /// Returns the file to compile.
  [[nodiscard]] std::string write_sources(const std::string& appendix,
                                          const os::ScratchFolder& workspace) const {
    const fs::path folder = folder_for(options.headers);
    for (const auto& [name, text] : options.headers) workspace.write(folder / name, under_name(name, text));
    workspace.write("preprocessor",
                    response_file({"-I" + workspace.path(folder)}) + response_file(flags_.preprocessor));
    std::string includes;
    for (const std::string& name : options.pre_include) {
      const bool is_in_current_folder = !options.headers.contains(name) && os::file_status(name.c_str());
      includes += concat("#include \"", is_in_current_folder ? fs::absolute(name).string() : name, "\"\n");
    }
    // An #include "..." looks in this file's folder first.
    workspace.write(folder / "__program.cu",
                    under_name("<command-line>", includes) + under_name(options.name, source) + appendix);
    return workspace.path(folder / "__program.cu");
  }

  [[nodiscard]] std::string assemble(const std::string& ptx, const os::ScratchFolder& workspace,
                                     std::string& log) const {
    if (options.fdevice_syntax_only) return {};
    workspace.write("code.ptx", ptx);
    workspace.write("ptxas", join(flags_.ptxas, " ") + '\n');
    std::vector<std::string> arguments{"-cubin", workspace.path("code.ptx")};
    if (!flags_.ptxas.empty()) arguments.push_back("-Xptxas=--options-file=" + workspace.path("ptxas"));
    const os::CommandOutcome outcome = run(arguments, "code.cubin", workspace);
    log += outcome.output;
    if (!outcome.succeeded) throw_nvcc_error(log);
    return workspace.read("code.cubin");
  }

  [[nodiscard]] os::CommandOutcome run(std::vector<std::string> arguments, const char* product,
                                       const os::ScratchFolder& workspace) const {
    arguments.insert(arguments.end(), flags_.own.begin(), flags_.own.end());
    arguments.insert(arguments.end(), {"-o", workspace.path(product)});
    os::CommandOutcome outcome = nvcc_->run(std::move(arguments), workspace, stop_if_abandoned);
    outcome.succeeded &= os::file_status(workspace.path(product).c_str()).has_value();
    const std::string folder = workspace.path();
    for (std::size_t at = 0; (at = outcome.output.find(folder, at)) != std::string::npos;)
      outcome.output.erase(at, folder.size());
    return outcome;
  }

  NvccFlags flags_;
  std::shared_ptr<const Nvcc> nvcc_;
};

}  // namespace

std::shared_ptr<ProgramState> make_nvcc_program(std::string source, ProgramOptions options) {
  return std::make_shared<NvccProgram>(std::move(source), std::move(options));
}

}  // namespace cuspid::detail
