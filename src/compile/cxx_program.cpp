// CUDA C++, compiled by NVRTC or by the CPU device in its place.

#include <algorithm>
#include <mutex>

#include "compile/compiler.hpp"
#include "compile/cxx_source.hpp"
#include "compile/interruptible.hpp"
#include "compile/nvcc.hpp"
#include "compile/nvrtc_process.hpp"
#include "compile/precompiled_headers.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/host_runtime.hpp"
#include "cuspid/native/symbols.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/toolchain.hpp"
#include "loader/compiler_io.hpp"
#include "loader/compiler_use.hpp"
#include "loader/gpu_compiler.hpp"
#include "loader/nvrtc.hpp"
#include "os/files.hpp"
#include "search/toolkit_headers.hpp"

namespace cuspid::detail {
namespace {

namespace fs = std::filesystem;
using Headers = decltype(ProgramOptions::headers);
using NvrtcProgram = std::shared_ptr<_nvrtcProgram>;

std::string compile_log(const NvrtcProgram& program) {
  return read_output(program.get(), nvrtcGetProgramLogSize_entry, nvrtcGetProgramLog_entry)
      .value_or("")
      .c_str();
}

std::string compiled_image(nvrtcProgram program, CodeType target) {
  return (target == CodeType::ptx     ? read_output(program, nvrtcGetPTXSize_entry, nvrtcGetPTX_entry)
          : target == CodeType::ltoir ? read_output(program, nvrtcGetLTOIRSize_entry, nvrtcGetLTOIR_entry)
                                      : read_output(program, nvrtcGetCUBINSize_entry, nvrtcGetCUBIN_entry))
      .value_or("");
}

NvrtcProgram create(const NvrtcJob& job) {
  nvrtcProgram program = nullptr;
  CUSPID_NVRTC(nvrtcCreateProgram, &program, job.source.c_str(), job.name.c_str(),
               static_cast<int>(job.header_names.size()), c_strings(job.header_texts).data(),
               c_strings(job.header_names).data());
  return {program, [](nvrtcProgram done) {
            const CompilerUse use;
            CUSPID_NVRTC_STATUS(nvrtcDestroyProgram, &done);
          }};
}

NvrtcOutcome compile_job(const NvrtcProgram& program, const NvrtcJob& job, CodeType target) {
  for (const auto& expression : job.name_expressions)
    CUSPID_NVRTC(nvrtcAddNameExpression, program.get(), expression.c_str());
  if (native::nvrtc_symbol("nvrtcSetFlowCallback") != nullptr)
    CUSPID_NVRTC(
        nvrtcSetFlowCallback, program.get(), +[](void*, void*) { return is_abandoned() ? 1 : 0; }, nullptr);
  NvrtcOutcome outcome{CUSPID_NVRTC_STATUS(nvrtcCompileProgram, program.get(),
                                           static_cast<int>(job.flags.size()), c_strings(job.flags).data()),
                       compile_log(program)};
  if (outcome.status != NVRTC_SUCCESS) return outcome;
  outcome.image = compiled_image(program.get(), target);
  outcome.ptx = kernel_declarations(program.get());
  for (const auto& expression : job.name_expressions) {
    const char* symbol = nullptr;
    CUSPID_NVRTC(nvrtcGetLoweredName, program.get(), expression.c_str(), &symbol);
    outcome.symbols.emplace_back(symbol);
  }
  return outcome;
}

std::string advice_for(const std::string& log, const ProgramOptions& options) {
  if (options.compiler == Compiler::nvcc && !toolkit_headers().version)
    return "\nHost code needs the headers of the CUDA runtime: run `pip install 'cuspid[cu13]'`.";
  if (log.find("open source file") == std::string::npos) return {};
  const std::string missing = missing_headers_advice();
  return "\nHeaders are sought among `headers`, beside the file that names them, in include_path and in the "
         "CUDA toolkit. " +
         std::string(options.compiler
                         ? ""
                         : "NVRTC has no host library: write <cuda/std/cstdint> for <cstdint>, and so "
                           "on, or use cuspid.compile, which supplies them. ") +
         missing;
}

void warn_if_driver_cannot_load(CodeType target) {
  if (target == CodeType::ltoir || !has_driver()) return;
  const Version compiler = nvrtc_version();
  const Version driver = driver_version();
  if (target == CodeType::ptx ? compiler <= driver : compiler.major <= driver.major) return;
  native::warn(native::Warning::runtime,
               concat("NVRTC ", compiler.str(), " is newer than the driver (CUDA ", driver.str(),
                      "), which will not load its ",
                      compiler.major > driver.major ? "code; run `python -m cuspid info` for the remedy"
                                                    : "PTX; compile to cubin instead"));
}

/// The host compiler takes more than a GPU's does, so the CPU device asks nvcc too. Null if there is none.
std::shared_ptr<ProgramState> nvcc_as_judge(const std::string& source, const ProgramOptions& options) try {
  if (!gpu_compiler()) return nullptr;
  return make_nvcc_program(source, options);
} catch (const LibraryNotFound&) {
  return nullptr;
}

class CxxProgram final : public ProgramState {
 public:
  CxxProgram(std::string text, ProgramOptions settings) : ProgramState(std::move(text), std::move(settings)) {
    if ((options.debug || options.lineinfo) && options.name == ProgramOptions().name) {
      try {
        source_for_debugger_.emplace(options.name + ".cu", source);
      } catch (const fs::filesystem_error&) {  // NOLINT(bugprone-empty-catch): it costs the listing only.
      }
    }
    if (has_host_code()) judge_ = nvcc_as_judge(source, options);
    const CompilerUse use;
    latest_ = create(job_with(options.headers));
  }

  [[nodiscard]] CompilerBackend backend() const override { return CompilerBackend::nvrtc; }

  [[nodiscard]] void* native() const override {
    const std::scoped_lock lock(mutex_);
    return latest_.get();
  }

  [[nodiscard]] std::optional<PchStatus> pch_status() const override {
    const std::scoped_lock lock(mutex_);
    return pch_status_;
  }

  void check(const CompileOptions& request) const override {
    require_target(request.target, "C++", {CodeType::cubin, CodeType::ptx, CodeType::ltoir});
    if (request.target != CodeType::cubin)
      require_nvidia_compilers(concat("compiling to ", to_string(request.target)));
    if (options.use_bundled_headers && native::backend() == native::Backend::gpu &&
        nvrtc_version() < Version{13, 3}) {
      fail<FunctionNotFound>("use_bundled_headers requires NVRTC >= 13.3, but this one is ",
                             nvrtc_version().str());
    }
    if (options.link_time_optimization && request.target != CodeType::ltoir) {
      native::warn(native::Warning::user, concat("link_time_optimization needs the target ltoir; this ",
                                                 to_string(request.target), " is only made relocatable"));
    }
    warn_if_driver_cannot_load(request.target);
  }

  [[nodiscard]] Fingerprint fingerprint(CodeType target) const override {
    Fingerprint own = fingerprint_of(source, target);
    if (!judge_) return own;
    const Fingerprint judges = judge_->fingerprint(target);
    own.digest += judges.digest;
    own.is_complete &= judges.is_complete;
    own.files.add(judges.files);
    return own;
  }

  ObjectCode compile(const CompileOptions& request) override {
    const CompilerUse use;
    const HeaderSurvey survey = survey_readable_headers(source, with_source_folder(), header_search());
    std::string verdict;
    if (judge_) judge_->compile({CodeType::ptx, request.name_expressions, &verdict});
    auto probe = make_probe(source, options, survey, request, native::backend() == native::Backend::gpu);
    NvrtcOutcome outcome = run(request, survey, probe);
    if (probe && outcome.status == NVRTC_ERROR_COMPILATION &&
        (probe->appears_in(outcome.log) || options.brief_diagnostics)) {
      probe.reset();  // Errors must be those of the source alone.
      outcome = run(request, survey, probe);
    }
    refuse_misread_headers(survey, outcome.log);
    if (outcome.status != NVRTC_SUCCESS) {
      throw_nvrtc_error(static_cast<nvrtcResult>(outcome.status),
                        "compilation log:\n\n" + outcome.log + advice_for(outcome.log, options));
    }
    if (outcome.image.size() <= 1 && !options.fdevice_syntax_only) {
      fail<std::invalid_argument>("the compiler made no ", to_string(request.target), " for arch ",
                                  options.arch, "; use a real architecture, such as sm_90");
    }
    if (request.log != nullptr) *request.log = verdict + outcome.log;
    return ObjectCode::from_image(request.target, std::move(outcome.image),
                                  describe_code(options, request, probe, outcome.symbols, outcome.ptx));
  }

 private:
  /// Only the CPU device gets such a source here.
  [[nodiscard]] bool has_host_code() const { return options.compiler == Compiler::nvcc; }

  [[nodiscard]] Fingerprint fingerprint_of(std::string_view text, CodeType target) const {
    return fingerprint_source(hash_command(nvrtc_identity(), flags(target)), text, with_source_folder(),
                              header_search());
  }

  /// The copy for the debugger lies elsewhere, which must not hide the headers of the current folder.
  [[nodiscard]] ProgramOptions with_source_folder() const {
    ProgramOptions effective = options;
    if (source_for_debugger_ && !options.no_source_include)
      effective.include_path.insert(effective.include_path.begin(), ".");
    return effective;
  }

  [[nodiscard]] HeaderSearch header_search() const {
    HeaderSearch search{fs::path(options.name).parent_path(), toolkit_headers().folders,
                        native::backend() == native::Backend::cpu};
    if (options.compiler == Compiler::nvrtc) search.installed.push_back(standard_header_folder().string());
    if (has_host_code()) {
      search.installed = host_code_folders();
      search.implicit = {"cuda_runtime.h", "stdio.h"};
    }
    return search;
  }

  /// The target decides on link-time optimisation, as NVRTC gives either LTO-IR or the other outputs.
  [[nodiscard]] std::vector<std::string> flags(CodeType target) const {
    ProgramOptions effective = with_source_folder();
    effective.link_time_optimization = target == CodeType::ltoir;
    if (options.link_time_optimization && target != CodeType::ltoir) effective.relocatable_device_code = true;
    if (!options.use_bundled_headers) {
      for (const auto& folder : toolkit_headers().folders) effective.include_path.push_back(folder.string());
    }
    if (options.compiler == Compiler::nvrtc) {
      effective.include_path.push_back(standard_header_folder().string());
      // NVRTC's <cuda_runtime.h> leaves out <cuda_device_runtime_api.h>, which warns when included alone.
      effective.define_macro.emplace_back("__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__");
    }
    if (!has_host_code()) return effective.nvrtc_flags();
    for (const auto& folder : installed_toolkit_folders()) effective.include_path.push_back(folder.string());
    effective.disable_warnings |= judge_ != nullptr;
    std::vector<std::string> all = effective.nvrtc_flags();
    all.emplace_back("--cuspid-host-code");
    return all;
  }

  [[nodiscard]] NvrtcJob job_with(const Headers& headers) const {
    NvrtcJob job{source, source_for_debugger_ ? source_for_debugger_->path().string() : options.name};
    for (const auto& [name, text] : headers) {
      job.header_names.push_back(name);
      job.header_texts.push_back(text);
    }
    return job;
  }

  NvrtcOutcome run(const CompileOptions& request, const HeaderSurvey& survey,
                   const std::optional<SignatureProbe>& probe) {
    NvrtcJob job = job_with(headers_in_memory(survey));
    if (probe) job.source += probe->text();
    job.name_expressions = with_those_of(probe, request.name_expressions);
    job.flags = flags(request.target);
    const auto as_usual = [&] { return run_job(job, request.target); };
    if (!can_precompile(request)) return as_usual();
    return run_with_precompiled_headers(
        job, [&](std::string_view text) { return fingerprint_of(text, request.target); }, as_usual);
  }

  NvrtcOutcome run_job(NvrtcJob job, CodeType target) {
    // NVRTC applies these to every later compile of its process, and with `restrict` those come out wrong.
    const bool sticks =
        (options.restrict || options.optimization_info) && native::backend() == native::Backend::gpu;
    // A step that the driver's cache answers writes nothing to the log.
    const bool wants_log = options.time || !options.ptxas_options.empty();
    if (!options.no_cache && nvrtc_version() >= Version{12, 9} &&
        (sticks || wants_log || !driver_is_initialised()))
      job.flags.emplace_back("--no-cache");
    if (!sticks) return run_here(job, target);
    NvrtcOutcome outcome = run_in_nvrtc_process(std::move(job));
    if (target == CodeType::ptx) outcome.image = outcome.ptx;
    return outcome;
  }

  /// Debug information and the symbols of relocatable code depend on the file that a header was read for.
  [[nodiscard]] bool can_precompile(const CompileOptions& request) const {
    return request.precompile_headers && request.target == CodeType::cubin &&
           native::backend() == native::Backend::gpu && nvrtc_version() >= Version{12, 9} && !options.debug &&
           !options.lineinfo && !options.relocatable_device_code.value_or(false) &&
           !options.link_time_optimization && !options.use_bundled_headers;
  }

  /// NVRTC takes no new name expressions after a compile, so each one gets a program of its own.
  NvrtcOutcome run_here(const NvrtcJob& job, CodeType target, bool may_grow_heap = true) {
    const NvrtcProgram program = create(job);
    NvrtcOutcome outcome = compile_job(program, job, target);
    std::optional<PchStatus> pch;
    if ((options.pch || options.create_pch) && outcome.status == NVRTC_SUCCESS) {
      const nvrtcResult status = CUSPID_NVRTC_STATUS(nvrtcGetPCHCreateStatus, program.get());
      if (status == NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED && may_grow_heap) {
        std::size_t needed = 0;
        CUSPID_NVRTC(nvrtcGetPCHHeapSizeRequired, program.get(), &needed);
        CUSPID_NVRTC(nvrtcSetPCHHeapSize, needed);
        return run_here(job, target, false);
      }
      pch = status == NVRTC_SUCCESS                         ? PchStatus::created
            : status == NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED ? PchStatus::not_attempted
                                                            : PchStatus::failed;
    }
    const std::scoped_lock lock(mutex_);
    latest_ = program;
    pch_status_ = pch;
    return outcome;
  }

  /// NVRTC rejects a file with a byte-order mark and misreads one with CR line ends, so these join the user's
  /// texts. Each goes under its real path, which keeps its own includes and its messages right, and its
  /// spelling leads there.
  [[nodiscard]] Headers headers_in_memory(const HeaderSurvey& survey) const {
    Headers headers = options.headers;
    if (const auto& clash = survey.beyond_repair) {
      fail<std::invalid_argument>("the lines of ", clash->second.string(), " end in CR alone, and '",
                                  clash->first,
                                  "' names another header too; save it with LF or CRLF line ends");
    }
    for (const auto& [spelling, file] : survey.to_repair) {
      headers.emplace(file.string(), clean_text(os::read_file(file), file.string()));
      headers.emplace(spelling, concat("#include \"", file.string(), "\"\n"));
    }
    return headers;
  }

  std::shared_ptr<ProgramState> judge_;
  std::optional<os::TemporaryFile> source_for_debugger_;
  mutable std::mutex mutex_;
  NvrtcProgram latest_;
  std::optional<PchStatus> pch_status_;
};

}  // namespace

std::shared_ptr<ProgramState> make_nvrtc_program(std::string source, ProgramOptions options) {
  return std::make_shared<CxxProgram>(std::move(source), std::move(options));
}

}  // namespace cuspid::detail
