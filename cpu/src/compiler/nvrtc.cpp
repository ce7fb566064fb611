// NVRTC's entry points.

#include <nvrtc.h>

#include <algorithm>
#include <atomic>
#include <optional>

#include "compiler/build.hpp"
#include "compiler/build_error.hpp"
#include "compiler/flags.hpp"
#include "compiler/host_compiler.hpp"
#include "compiler/verdict.hpp"

struct _nvrtcProgram {
  cuspid::cpu::ProgramSources sources;
  std::function<bool()> is_cancelled;
  bool was_compiled = false;
  std::string log;
  std::optional<cuspid::cpu::BuildProducts> products;
};

namespace {

using namespace cuspid::cpu;

#define CUSPID_EXPORT extern "C" __attribute__((visibility("default")))

/// Checks the handle and the pointers that must not be null, and then runs `body`.
template <class Body, class... Pointers>
nvrtcResult with(nvrtcProgram program, Body body, const Pointers*... required) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if ((... || (required == nullptr))) return NVRTC_ERROR_INVALID_INPUT;
  try {
    body();
    return NVRTC_SUCCESS;
  } catch (const BuildError& error) {
    if (*error.what() != '\0') program->log.append("error: ").append(error.what()) += '\n';
    return error.status;
  } catch (const std::bad_alloc&) {
    return NVRTC_ERROR_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    program->log.append("error: ").append(error.what()) += '\n';
    return NVRTC_ERROR_BUILTIN_OPERATION_FAILURE;
  }
}

bool is_list(int count, const char* const* strings) {
  return count == 0 ||
         (count > 0 && strings != nullptr && std::count(strings, strings + count, nullptr) == 0);
}

std::string_view image_of(nvrtcProgram program) {
  return program->products ? std::string_view(program->products->image) : "";
}

nvrtcResult refuse_ptx(nvrtcProgram program) {
  return with(program, [] {
    throw BuildError(
        NVRTC_ERROR_INVALID_PROGRAM,
        "the CPU device makes no PTX; compile for a real architecture, such as sm_90, and take the cubin");
  });
}

nvrtcResult report_no_output(nvrtcProgram program, size_t* size) {
  return with(program, [&] { *size = 0; }, size);
}
nvrtcResult copy_no_output(nvrtcProgram program, const char* output) {
  return with(program, [] {}, output);
}

/// The host compiler also runs after a refusal, as only it can say that something needs a GPU.
BuildProducts build_if_nvrtc_agrees(const ProgramSources& sources, BuildOptions options, std::string& log) {
  const std::optional<Verdict> verdict = nvrtc_verdict(sources, options);
  if (!verdict) return build(sources, options, log);
  log = verdict->log;
  options.warning_flags = {"-w"};
  if (verdict->status != NVRTC_SUCCESS && verdict->status != NVRTC_ERROR_COMPILATION)
    throw BuildError(verdict->status, "");
  BuildProducts products = build(sources, options, log);
  if (verdict->status == NVRTC_SUCCESS) return products;
  throw BuildError(verdict->status, "NVRTC refuses this source, so it would not compile for a GPU");
}

std::atomic<size_t> pch_heap_size = size_t{256} << 20;

}  // namespace

CUSPID_EXPORT const char* nvrtcGetErrorString(nvrtcResult result) {
  switch (result) {
#define NAMED(status) \
  case status: return #status
    NAMED(NVRTC_SUCCESS);
    NAMED(NVRTC_ERROR_OUT_OF_MEMORY);
    NAMED(NVRTC_ERROR_PROGRAM_CREATION_FAILURE);
    NAMED(NVRTC_ERROR_INVALID_INPUT);
    NAMED(NVRTC_ERROR_INVALID_PROGRAM);
    NAMED(NVRTC_ERROR_INVALID_OPTION);
    NAMED(NVRTC_ERROR_COMPILATION);
    NAMED(NVRTC_ERROR_BUILTIN_OPERATION_FAILURE);
    NAMED(NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION);
    NAMED(NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION);
    NAMED(NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID);
    NAMED(NVRTC_ERROR_INTERNAL_ERROR);
    NAMED(NVRTC_ERROR_TIME_FILE_WRITE_FAILED);
    NAMED(NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED);
    NAMED(NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED);
    NAMED(NVRTC_ERROR_PCH_CREATE);
    NAMED(NVRTC_ERROR_CANCELLED);
    NAMED(NVRTC_ERROR_TIME_TRACE_FILE_WRITE_FAILED);
    NAMED(NVRTC_ERROR_BUSY);
#undef NAMED
    default: return "NVRTC_ERROR unknown";
  }
}

CUSPID_EXPORT nvrtcResult nvrtcVersion(int* major, int* minor) {
  if (major == nullptr || minor == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  *major = compiler_version() / 1000;
  *minor = compiler_version() % 1000 / 10;
  return NVRTC_SUCCESS;
}

CUSPID_EXPORT nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  if (count == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  *count = architectures.size();
  return NVRTC_SUCCESS;
}

CUSPID_EXPORT nvrtcResult nvrtcGetSupportedArchs(int* supported) {
  if (supported == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  std::ranges::copy(architectures, supported);
  return NVRTC_SUCCESS;
}

CUSPID_EXPORT nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                                             int header_count, const char* const* headers,
                                             const char* const* header_names) try {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (source == nullptr || !is_list(header_count, headers) || !is_list(header_count, header_names))
    return NVRTC_ERROR_INVALID_INPUT;
  ProgramSources sources{.main = {name == nullptr || *name == '\0' ? "default_program" : name, source}};
  for (int i = 0; i < header_count; ++i) sources.headers.push_back({header_names[i], headers[i]});
  *program = new _nvrtcProgram{.sources = std::move(sources)};
  return NVRTC_SUCCESS;
} catch (const std::bad_alloc&) {
  return NVRTC_ERROR_OUT_OF_MEMORY;
}

CUSPID_EXPORT nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  if (program == nullptr || *program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

CUSPID_EXPORT nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char* const expression) {
  if (program != nullptr && program->was_compiled) return NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION;
  return with(program, [&] { program->sources.name_expressions.emplace_back(expression); }, expression);
}

CUSPID_EXPORT nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count,
                                              const char* const* options) {
  if (program != nullptr && !is_list(option_count, options)) return NVRTC_ERROR_INVALID_INPUT;
  return with(program, [&] {
    program->was_compiled = true;
    program->log.clear();
    program->products.reset();
    BuildOptions parsed = parse_options({options, options + option_count});
    parsed.poll = [program] {
      if (program->is_cancelled && program->is_cancelled()) throw BuildError(NVRTC_ERROR_CANCELLED, "");
    };
    program->products = build_if_nvrtc_agrees(program->sources, std::move(parsed), program->log);
  });
}

CUSPID_EXPORT nvrtcResult nvrtcSetFlowCallback(nvrtcProgram program, int (*callback)(void*, void*),
                                               void* payload) {
  if (program != nullptr && callback == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  return with(program, [&] { program->is_cancelled = [=] { return callback(payload, nullptr) == 1; }; });
}

CUSPID_EXPORT nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char* const expression,
                                              const char** symbol) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (expression == nullptr || symbol == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  if (!program->products) return NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION;
  const auto found = program->products->lowered_names.find(expression);
  if (found == program->products->lowered_names.end()) return NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
  *symbol = found->second.c_str();
  return NVRTC_SUCCESS;
}

CUSPID_EXPORT nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return with(program, [&] { *size = program->log.size() + 1; }, size);
}

CUSPID_EXPORT nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return with(program, [&] { std::copy_n(program->log.c_str(), program->log.size() + 1, log); }, log);
}

CUSPID_EXPORT nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return with(program, [&] { *size = image_of(program).size(); }, size);
}

CUSPID_EXPORT nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) {
  return with(program, [&] { std::ranges::copy(image_of(program), image); }, image);
}

CUSPID_EXPORT nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t*) { return refuse_ptx(program); }
CUSPID_EXPORT nvrtcResult nvrtcGetPTX(nvrtcProgram program, char*) { return refuse_ptx(program); }

// The options that ask for these are refused, and without them NVRTC has none either.
CUSPID_EXPORT nvrtcResult nvrtcGetLTOIRSize(nvrtcProgram program, size_t* size) {
  return report_no_output(program, size);
}
CUSPID_EXPORT nvrtcResult nvrtcGetLTOIR(nvrtcProgram program, char* code) {
  return copy_no_output(program, code);
}
CUSPID_EXPORT nvrtcResult nvrtcGetOptiXIRSize(nvrtcProgram program, size_t* size) {
  return report_no_output(program, size);
}
CUSPID_EXPORT nvrtcResult nvrtcGetOptiXIR(nvrtcProgram program, char* code) {
  return copy_no_output(program, code);
}

// No header is ever precompiled, which NVRTC is free to decide too.
CUSPID_EXPORT nvrtcResult nvrtcGetPCHCreateStatus(nvrtcProgram program) {
  return program == nullptr ? NVRTC_ERROR_INVALID_PROGRAM : NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED;
}

CUSPID_EXPORT nvrtcResult nvrtcGetPCHHeapSizeRequired(nvrtcProgram program, size_t* size) {
  return report_no_output(program, size);
}

CUSPID_EXPORT nvrtcResult nvrtcGetPCHHeapSize(size_t* size) {
  if (size == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  *size = pch_heap_size;
  return NVRTC_SUCCESS;
}

CUSPID_EXPORT nvrtcResult nvrtcSetPCHHeapSize(size_t size) {
  pch_heap_size = size;
  return NVRTC_SUCCESS;
}

/// The `.entry` declarations of a compiled program's kernels, which say what its PTX would say of their
/// types.
CUSPID_EXPORT const char* cuspidCpuDeclarations(nvrtcProgram program) {
  return program != nullptr && program->products ? program->products->declarations.c_str() : "";
}

CUSPID_EXPORT void cuspidCpuConsultNvrtc(void* library) { consult_nvrtc(library); }

/// Text for cache keys. Empty if there is no host compiler, which the next compilation explains.
CUSPID_EXPORT const char* cuspidCpuCompilerIdentity() try {
  static const auto& identity =
      *new std::string(HostCompiler::get().version() + (compiles_checks() ? " with checks" : ""));
  return identity.c_str();
} catch (const std::exception&) {
  return "";
}
