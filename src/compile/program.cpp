#include "cuspid/program.hpp"

#include <algorithm>
#include <set>

#include "cache/entry_format.hpp"
#include "cache/include_scan.hpp"
#include "cache/side_cache.hpp"
#include "compile/compiler.hpp"
#include "compile/flags.hpp"
#include "compile/interruptible.hpp"
#include "compile/object_code_state.hpp"
#include "compile/request_checks.hpp"
#include "cuspid/native/symbols.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/program_cache.hpp"
#include "signature/layout_source.hpp"

namespace cuspid {
namespace {

using detail::Fingerprint;
using detail::ProgramState;

std::shared_ptr<ProgramState> make_cxx_program(std::string_view source, ProgramOptions options) {
  for (auto& [name, text] : options.headers) {
    detail::require_no_nul(name, "the header name");
    text = detail::clean_text(text, concat("the header ", name));
  }
  std::string text =
      detail::clean_text(source, options.name == ProgramOptions().name ? "the source" : options.name);
  const bool uses_nvcc = options.compiler == Compiler::nvcc && native::backend() == native::Backend::gpu;
  return (uses_nvcc ? detail::make_nvcc_program : detail::make_nvrtc_program)(std::move(text),
                                                                              std::move(options));
}

std::shared_ptr<ProgramState> make_program(std::string_view source, SourceType type, ProgramOptions options) {
  detail::require_no_nul(options.name, "the name");
  detail::check_macros(options);
  options.arch = options.resolved_arch();
  if (type != SourceType::nvvm && !options.extra_sources.empty()) {
    fail<std::invalid_argument>("extra_sources is not supported by the ",
                                type == SourceType::cxx ? "NVRTC" : "PTX",
                                " backend; link the other code with a Linker");
  }
  if (type != SourceType::cxx && !options.headers.empty())
    throw std::invalid_argument("only C++ source takes headers");
  const auto make = type == SourceType::cxx   ? make_cxx_program
                    : type == SourceType::ptx ? detail::make_ptx_program
                                              : detail::make_nvvm_program;
  return make(source, std::move(options));
}

std::string make_key(const ProgramState& program, const CompileOptions& request,
                     const Fingerprint& fingerprint, std::optional<std::string_view> extra_digest = {}) {
  detail::Sha256 hash;
  hash.add_field("cuspid key 1").add_field(fingerprint.digest).add_field(program.source);
  hash.add_field(program.options.name).add_field(to_string(request.target));
  hash.add_field(extra_digest ? concat('+', *extra_digest) : "");
  for (const auto& expression : std::set(request.name_expressions.begin(), request.name_expressions.end())) {
    hash.add_field(expression);
  }
  return hash.digest();
}

/// Bytes that were stored without notes are a miss: a hit must know its parameter types as a compile would.
std::optional<ObjectCode> restore(std::optional<CacheEntry> entry, const std::string& name, CodeType target) {
  auto info = entry ? detail::decode_notes(entry->notes) : std::nullopt;
  if (!info) return std::nullopt;
  info->name = name;
  return ObjectCode::from_image(target, std::move(entry->value), *std::move(info));
}

ObjectCode run_compiler(const Program& program, const CompileOptions& request) {
  const auto job = [program, request] {
    std::string log;
    ObjectCode code = program.state().compile(
        {request.target, request.name_expressions, &log, nullptr, request.precompile_headers});
    detail::ObjectCodeState::of(code).info.log = std::move(log);
    return code;
  };
  // The driver's linker works for the current device, so it stays on this thread.
  ObjectCode code = program.backend() == CompilerBackend::driver ? job() : detail::interruptibly(job);
  if (request.log != nullptr) *request.log = code.info().log;
  return code;
}

detail::Compiled compile_through_cache(const Program& program, const CompileOptions& request,
                                       Fingerprint before, const std::string& key) {
  if (auto hit = restore(request.cache->get(key), program.state().options.name, request.target))
    return {*std::move(hit), std::move(before.files)};

  ObjectCode code = run_compiler(program, request);
  Fingerprint after = program.state().fingerprint(request.target);
  if (!after.reads_the_same_as(before)) return {std::move(code), std::nullopt};
  detail::put_if_possible(*request.cache, key, CacheEntry::of(code));
  return {std::move(code), std::move(after.files)};
}

}  // namespace

std::string detail::clean_text(std::string_view text, std::string_view what) {
  if (is_utf16(text)) fail<std::invalid_argument>(what, " is in UTF-16, but must be saved as UTF-8");
  std::string plain = plain_text(text);
  if (const auto nul = std::ranges::find(plain, '\0'); nul != plain.end()) {
    fail<std::invalid_argument>(what, " has a NUL character in line ",
                                1 + std::count(plain.begin(), nul, '\n'),
                                ", where the compiler would stop reading");
  }
  return plain;
}

void detail::require_target(CodeType target, const char* language, std::initializer_list<CodeType> targets) {
  if (std::ranges::find(targets, target) != targets.end()) return;
  std::string names;
  for (const CodeType known : targets) names += concat(names.empty() ? "" : ", ", to_string(known));
  fail<std::invalid_argument>("Unsupported target_type=\"", to_string(target), "\" for ", language,
                              "; it must be one of ", names);
}

detail::Sha256 detail::hash_command(const std::string& compiler, const std::vector<std::string>& flags) {
  Sha256 hash;
  hash.add_field(compiler).add_field(std::to_string(flags.size()));
  for (const auto& flag : flags) hash.add_field(flag);
  return hash;
}

Program::Program(std::string_view source, SourceType type, ProgramOptions options)
    : Program(make_program(source, type, std::move(options))) {}

Program::Program(const std::shared_ptr<ProgramState>& state)
    : Handle(state, state.get()), backend_(state->backend()) {}

detail::Compiled detail::compile_program(const Program& program, const CompileOptions& request) {
  const ProgramState& state = program.state();
  std::ranges::for_each(request.name_expressions, check_name_expression);
  state.check(request);
  if (request.log != nullptr) request.log->clear();
  Fingerprint before{.is_complete = false};
  if (request.cache != nullptr) before = state.fingerprint(request.target);
  const std::string key = before.is_complete ? make_key(state, request, before) : "";
  std::shared_ptr<LayoutSource> layouts;
  if (program.backend() == CompilerBackend::nvrtc || program.backend() == CompilerBackend::nvcc)
    layouts = std::make_shared<LayoutSource>(state.source, state.options, request, key);
  Compiled compiled = key.empty() ? Compiled{run_compiler(program, request), std::nullopt}
                                  : compile_through_cache(program, request, std::move(before), key);
  if (layouts) attach(std::move(layouts), compiled.code.type(), ObjectCodeState::of(compiled.code).info);
  return compiled;
}

ObjectCode Program::compile(const CompileOptions& options) const {
  return detail::compile_program(*this, options).code;
}

std::optional<std::string> Program::cache_key(const CompileOptions& options,
                                              std::optional<std::string_view> extra_digest) const {
  const Fingerprint fingerprint = state().fingerprint(options.target);
  if (!fingerprint.is_complete && !extra_digest) return std::nullopt;
  return make_key(state(), options, fingerprint, extra_digest);
}

std::optional<PchStatus> Program::pch_status() const { return state().pch_status(); }
void* Program::native() const { return is_closed() ? nullptr : state().native(); }

}  // namespace cuspid
