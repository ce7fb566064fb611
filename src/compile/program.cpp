#include "cuspid/program.hpp"

#include <algorithm>
#include <mutex>

#include "compile/declarations.hpp"
#include "cuspid/native/host_runtime.hpp"
#include "cuspid/native/symbols.hpp"
#include "cuspid/native/text.hpp"
#include "loader/nvrtc.hpp"
#include "os/files.hpp"

namespace cuspid {
namespace detail {

using NvrtcProgram = std::shared_ptr<_nvrtcProgram>;

struct ProgramState {
  std::string source;
  ProgramOptions options;
  std::optional<os::TemporaryFile> source_for_debugger;

  std::mutex mutex;
  NvrtcProgram latest;
  std::optional<PchStatus> pch_status;
};

}  // namespace detail
namespace {

using detail::NvrtcProgram;
using detail::ProgramState;

std::string_view clean_source(std::string_view source) {
  if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
  if (const auto nul = source.find('\0'); nul != std::string_view::npos) {
    fail<std::invalid_argument>("the source has a NUL character in line ",
                                1 + std::count(source.begin(), source.begin() + nul, '\n'),
                                ", where the compiler would stop reading");
  }
  return source;
}

NvrtcProgram create_nvrtc_program(const ProgramState& state) {
  const std::string& name =
      state.source_for_debugger ? state.source_for_debugger->path() : state.options.name;
  nvrtcProgram program = nullptr;
  CUSPID_NVRTC(nvrtcCreateProgram, &program, state.source.c_str(), name.c_str(), 0, nullptr, nullptr);
  return {program, [](nvrtcProgram done) { CUSPID_NVRTC_STATUS(nvrtcDestroyProgram, &done); }};
}

Program make_program(std::string_view source, ProgramOptions options) {
  auto state = std::make_shared<ProgramState>();
  state->source = clean_source(source);
  options.arch = options.resolved_arch();
  if ((options.debug || options.lineinfo) && options.name == ProgramOptions().name) {
    try {
      state->source_for_debugger.emplace(".cu", state->source);
    } catch (const std::filesystem::filesystem_error&) {  // NOLINT(bugprone-empty-catch)
      // The debugger only loses its listing.
    }
  }
  state->options = std::move(options);
  state->latest = create_nvrtc_program(*state);
  const void* identity = state.get();
  return {std::move(state), identity};
}

template <class GetSize, class Get>
std::string read_output(nvrtcProgram program, GetSize& get_size, Get& get) {
  std::size_t size = 0;
  detail::check(get_size(program, &size), "reading the size of the compiler's output");
  std::string output(size, '\0');
  if (size > 0) detail::check(get(program, output.data()), "reading the compiler's output");
  return output;
}

std::string read_log(nvrtcProgram program) {
  return read_output(program, detail::nvrtcGetProgramLogSize_entry, detail::nvrtcGetProgramLog_entry).c_str();
}

std::string read_image(nvrtcProgram program, CodeType target) {
  using namespace detail;
  if (target == CodeType::ptx) return read_output(program, nvrtcGetPTXSize_entry, nvrtcGetPTX_entry);
  if (target == CodeType::ltoir) return read_output(program, nvrtcGetLTOIRSize_entry, nvrtcGetLTOIR_entry);
  return read_output(program, nvrtcGetCUBINSize_entry, nvrtcGetCUBIN_entry);
}

/// NVRTC takes no new name expressions after a compile, so each one gets a program of its own.
NvrtcProgram run_nvrtc(ProgramState& state, const std::vector<std::string>& name_expressions) {
  NvrtcProgram program = create_nvrtc_program(state);
  for (const auto& expression : name_expressions)
    CUSPID_NVRTC(nvrtcAddNameExpression, program.get(), expression.c_str());
  const std::vector<std::string> flags = state.options.nvrtc_flags();
  std::vector<const char*> arguments(flags.size());
  std::ranges::transform(flags, arguments.begin(), &std::string::c_str);
  const nvrtcResult status = CUSPID_NVRTC_STATUS(nvrtcCompileProgram, program.get(),
                                                 static_cast<int>(arguments.size()), arguments.data());
  {
    const std::scoped_lock lock(state.mutex);
    state.latest = program;
  }
  if (status != NVRTC_SUCCESS)
    detail::throw_nvrtc_error(status, "compilation log:\n\n" + read_log(program.get()));
  return program;
}

NvrtcProgram run_nvrtc_with_pch(ProgramState& state, const std::vector<std::string>& name_expressions) {
  NvrtcProgram program = run_nvrtc(state, name_expressions);
  nvrtcResult status = CUSPID_NVRTC_STATUS(nvrtcGetPCHCreateStatus, program.get());
  if (status == NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED) {
    std::size_t needed = 0;
    CUSPID_NVRTC(nvrtcGetPCHHeapSizeRequired, program.get(), &needed);
    CUSPID_NVRTC(nvrtcSetPCHHeapSize, needed);
    program = run_nvrtc(state, name_expressions);
    status = CUSPID_NVRTC_STATUS(nvrtcGetPCHCreateStatus, program.get());
  }
  const std::scoped_lock lock(state.mutex);
  state.pch_status = status == NVRTC_SUCCESS                         ? PchStatus::created
                     : status == NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED ? PchStatus::not_attempted
                                                                     : PchStatus::failed;
  return program;
}

[[noreturn]] void explain_missing_output(const ProgramOptions& options, CodeType target) {
  const char* remedy = target == CodeType::ltoir        ? "set link_time_optimization"
                       : options.link_time_optimization ? "unset link_time_optimization"
                                                        : "use a real architecture, such as sm_90";
  fail<std::invalid_argument>("the compiler made no ", to_string(target), " for arch ", options.arch, "; ",
                              remedy);
}

void warn_if_driver_cannot_load_ptx() {
  if (!has_driver() || nvrtc_version() <= driver_version()) return;
  native::warn(native::Warning::runtime,
               concat("NVRTC ", nvrtc_version().str(), " is newer than the driver (CUDA ",
                      driver_version().str(), "), which will not load its PTX; compile to cubin instead"));
}

}  // namespace

Program::Program(std::string_view source, ProgramOptions options)
    : Program(make_program(source, std::move(options))) {}

ObjectCode Program::compile(const CompileOptions& options) const {
  ProgramState& program_state = state();
  const ProgramOptions& settings = program_state.options;
  const CodeType target = options.target;
  if (target != CodeType::cubin && target != CodeType::ptx && target != CodeType::ltoir) {
    fail<std::invalid_argument>("Unsupported target_type \"", to_string(target),
                                "\": C++ compiles to cubin, ptx or ltoir");
  }
  if (target == CodeType::ptx) warn_if_driver_cannot_load_ptx();
  const auto run = settings.pch || settings.create_pch ? run_nvrtc_with_pch : run_nvrtc;
  const NvrtcProgram program = run(program_state, options.name_expressions);

  std::string image = read_image(program.get(), target);
  if (image.size() <= 1 && !settings.fdevice_syntax_only) explain_missing_output(settings, target);
  CodeInfo info{.name = settings.name,
                .declarations = detail::extract_declarations(detail::kernel_declarations(program.get()))};
  for (const auto& expression : options.name_expressions) {
    const char* symbol = nullptr;
    CUSPID_NVRTC(nvrtcGetLoweredName, program.get(), expression.c_str(), &symbol);
    info.symbol_mapping[expression] = symbol;
  }
  if (options.log != nullptr) *options.log = read_log(program.get());
  return ObjectCode::from_image(target, std::move(image), std::move(info));
}

std::optional<PchStatus> Program::pch_status() const {
  const std::scoped_lock lock(state().mutex);
  return state().pch_status;
}

nvrtcProgram Program::native() const {
  if (is_closed()) return nullptr;
  const std::scoped_lock lock(state().mutex);
  return state().latest.get();
}

}  // namespace cuspid
