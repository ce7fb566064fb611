// The short way to compile: it chooses the compiler, and shows its warnings.

#include <algorithm>

#include "cache/include_scan.hpp"
#include "cache/reached_headers.hpp"
#include "cache/side_cache.hpp"
#include "compile/compiler.hpp"
#include "compile/nvcc.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/host_runtime.hpp"
#include "cuspid/native/symbols.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/program_cache.hpp"
#include "frontend/host_code.hpp"
#include "frontend/remembered_code.hpp"
#include "os/files.hpp"

namespace cuspid {
namespace {

using detail::Compiled;
using detail::HostCode;

void refuse_file_name(std::string_view source) {
  if (source.size() > 4096 || source.find_first_of("\n;{}#") != std::string_view::npos ||
      source.starts_with("//") || source.starts_with("/*"))
    return;
  const std::filesystem::path path = source;
  const auto status = os::file_status(path);
  const auto endings = {".cu", ".cuh", ".cpp", ".h", ".hpp"};
  if ((status && status->is_regular) || std::ranges::find(endings, path.extension()) != endings.end()) {
    fail<std::invalid_argument>("the source '", source,
                                "' is the name of a file. To compile that file, pass Path('", source,
                                "'), or call compile_file in C++");
  }
}

Compiled compile_with(Compiler compiler, std::string_view source, ProgramOptions options,
                      const CompileOptions& request) {
  options.compiler = compiler;
  return detail::compile_program(Program(source, std::move(options)), request);
}

/// Empty if it is there.
std::string why_nvcc_is_lacking() try {
  detail::Nvcc::find();
  return {};
} catch (const LibraryNotFound& error) {
  return error.what();
}

bool is_on_cpu_device() { return native::backend() == native::Backend::cpu; }

bool shows_host_code(std::string_view source, const ProgramOptions& options) {
  auto texts =
      detail::survey_headers(source, options, {std::filesystem::path(options.name).parent_path(), {}, true})
          .texts;
  texts.emplace_back(source);
  for (const auto& [name, text] : options.headers) texts.push_back(text);
  return std::ranges::any_of(texts, [&](const std::string& text) {
    return detail::find_host_code(text, options) != HostCode::unseen;
  });
}

bool nvcc_has_header(const std::string& name) {
  return std::ranges::any_of(detail::host_code_folders(), [&](const std::filesystem::path& folder) {
    return os::file_status(folder / name).has_value();
  });
}

/// NVRTC has failed. Where nvcc is only worth a try, the error stays NVRTC's.
Compiled try_nvcc_after(const CompileError& error, std::string_view source, const ProgramOptions& options,
                        const CompileOptions& request) {
  const std::string header = detail::missing_header(error.what());
  HostCode need = detail::host_code_behind(error.what());
  if ((need != HostCode::unseen || !header.empty() || is_on_cpu_device()) && shows_host_code(source, options))
    need = HostCode::certain;
  if (need == HostCode::unseen && header.empty()) throw error;

  const std::string lack = why_nvcc_is_lacking();
  const auto refusal = [&] {
    return CompileError(error.code(), concat(error.what(), "\nHost code and its headers need nvcc. ", lack));
  };
  if (!lack.empty() && !is_on_cpu_device()) throw refusal();
  if (!header.empty() && nvcc_has_header(header)) need = HostCode::certain;
  if (need == HostCode::unseen) throw error;
  // Only nvcc can tell host code from a device function whose __device__ was forgotten.
  if (!lack.empty() && need != HostCode::certain && detail::is_about_host_functions(error.what()))
    throw refusal();
  try {
    return compile_with(Compiler::nvcc, source, options, request);
  } catch (const CompileError&) {
    if (need == HostCode::certain) throw;
  }
  throw error;
}

/// Notes under NVRTC's key that a source went on to nvcc, so that a later process need not see NVRTC fail.
class ChoiceOfNvcc final : public ProgramCache {
 public:
  struct WasMade {};

  explicit ChoiceOfNvcc(ProgramCache& code) : code_(code) {}

  /// Throws WasMade in the place of a miss that would end so.
  std::optional<CacheEntry> get(std::string_view key) override {
    auto entry = code_.get(key_ = key);
    if (const auto notes = entry ? nullptr : store();
        notes && notes->get(key) && why_nvcc_is_lacking().empty())
      throw WasMade();
    return entry;
  }
  void put(std::string_view key, const CacheEntry& entry) override { code_.put(key, entry); }

  void note() const {
    if (const auto notes = store(); notes && !key_.empty()) detail::put_if_possible(*notes, key_, {"nvcc"});
  }

 private:
  static std::unique_ptr<DiskCache> store() { return detail::side_cache("choices", 64 << 10); }

  ProgramCache& code_;
  std::string key_;
};

Compiled choose_and_compile(std::string_view source, const ProgramOptions& options,
                            const CompileOptions& request) {
  refuse_file_name(source);
  if (options.compiler) return compile_with(*options.compiler, source, options, request);
  // With that option, what looks like host code is meant for the device.
  if (options.device_as_default_execution_space)
    return compile_with(Compiler::nvrtc, source, options, request);
  if (detail::find_host_code(detail::plain_text(source), options) == HostCode::certain &&
      (is_on_cpu_device() || why_nvcc_is_lacking().empty()))
    return compile_with(Compiler::nvcc, source, options, request);
  std::optional<ChoiceOfNvcc> choice;
  CompileOptions first = request;
  const bool has_default_cache = request.precompile_headers && request.cache != nullptr;
  if (has_default_cache) first.cache = &choice.emplace(*request.cache);
  try {
    return compile_with(Compiler::nvrtc, source, options, first);
  } catch (const ChoiceOfNvcc::WasMade&) {
    return compile_with(Compiler::nvcc, source, options, request);
  } catch (const CompileError& error) {
    Compiled compiled = try_nvcc_after(error, source, options, request);
    if (choice) choice->note();
    return compiled;
  }
}

ObjectCode with_warnings_shown(ObjectCode code) {
  const std::string& log = code.info().log;
  if (log.find("warning") != std::string::npos || log.find("Warning") != std::string::npos)
    native::warn(native::Warning::user,
                 "the compiler warns:\n" + log.substr(0, log.find_last_not_of('\n') + 1));
  return code;
}

}  // namespace

ObjectCode compile(std::string_view source, const ProgramOptions& options,
                   const std::vector<std::string>& name_expressions) {
  const detail::CompileCall call(source, options, name_expressions);
  if (auto code = call.recall()) return with_warnings_shown(*std::move(code));
  const auto cache = default_cache();
  auto [code, files] = choose_and_compile(
      source, options,
      {.name_expressions = name_expressions, .cache = cache.get(), .precompile_headers = true});
  if (files) call.remember(code, *std::move(files));
  return with_warnings_shown(std::move(code));
}

ObjectCode compile(std::string_view source, const ProgramOptions& options,
                   const std::vector<std::string>& name_expressions, ProgramCache* cache) {
  return with_warnings_shown(
      choose_and_compile(source, options, {.name_expressions = name_expressions, .cache = cache}).code);
}

ObjectCode compile_file(const std::filesystem::path& file, ProgramOptions options,
                        const std::vector<std::string>& name_expressions) {
  if (options.name == ProgramOptions().name) options.name = file.string();
  return compile(os::read_file(file), options, name_expressions);
}

}  // namespace cuspid
