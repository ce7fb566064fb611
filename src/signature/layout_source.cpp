#include "signature/layout_source.hpp"

#include "cache/reached_headers.hpp"
#include "cache/sha256.hpp"
#include "cuspid/error.hpp"
#include "image/declarations.hpp"
#include "signature/debug_types.hpp"

namespace cuspid::detail {
namespace {

/// Keeps what can affect a type, and drops what a debug compile would refuse or repeat.
ProgramOptions debug_options(ProgramOptions options, CodeType target) {
  if (options.arch.starts_with("compute_")) options.arch.replace(0, 7, "sm");
  if (options.arch.starts_with("lto_")) options.arch.replace(0, 3, "sm");
  // Such code may call what another source defines.
  if (target != CodeType::cubin || options.link_time_optimization) options.relocatable_device_code = true;
  if (!options.debug) options.undefine_macro.emplace_back("__CUDACC_DEBUG__");
  options.debug = options.disable_warnings = true;
  options.lineinfo = options.link_time_optimization = options.gen_opt_lto = options.pch = false;
  options.extensible_whole_program &= !options.relocatable_device_code.value_or(false);
  options.device_code_optimize = options.pch_verbose = options.pch_messages = std::nullopt;
  options.max_register_count = std::nullopt;
  options.time = options.fdevice_time_trace = options.ofast_compile = std::nullopt;
  options.create_pch = options.use_pch = options.pch_dir = options.optimization_info = std::nullopt;
  options.ptxas_options.clear();
  return options;
}

std::vector<std::string> declared_symbols(std::string_view declarations) {
  std::vector<std::string> symbols;
  for (const Declaration& kernel : parse_declarations(declarations)) symbols.emplace_back(kernel.symbol);
  return symbols;
}

/// Installed headers are left out, as reading them would slow every compile.
std::string users_headers_digest(const std::string& source, const ProgramOptions& options) {
  Sha256 hash;
  const HeaderSearch search{std::filesystem::path(options.name).parent_path(), {}, true};
  for (const std::string& text : survey_headers(source, options, search).texts) hash.add_field(text);
  return hash.digest();
}

}  // namespace

LayoutSource::LayoutSource(std::string source, ProgramOptions options, const CompileOptions& request,
                           std::string key)
    : source_(std::move(source)),
      options_(std::move(options)),
      request_{request.target, request.name_expressions},
      key_(std::move(key)) {
  if (key_.empty()) {
    headers_digest_ = users_headers_digest(source_, options_);
  } else if (const auto* folder = dynamic_cast<const DiskCache*>(request.cache)) {
    // The caller's cache may be gone by then, but a folder can be opened again.
    cache_ = std::make_unique<DiskCache>(folder->folder(), folder->max_size());
  }
}

void attach(std::shared_ptr<LayoutSource> self, CodeType type, CodeInfo& info) {
  self->declarations_ = info.declarations;
  const bool may_have_kernels =
      type == CodeType::ltoir
          ? !info.signatures.empty() || self->source_.find("__global__") != std::string::npos
          : !info.declarations.empty();
  if (may_have_kernels) info.sources = {std::move(self)};
}

std::optional<std::vector<std::string>> LayoutSource::kernels() const {
  return declarations_.empty() ? std::nullopt : std::optional(declared_symbols(declarations_));
}

bool LayoutSource::may_define(const std::string& symbol) const {
  return declarations_.empty() || declarations_.find(' ' + symbol + '(') != std::string::npos;
}

std::string LayoutSource::signatures() const {
  if (const std::scoped_lock lock(mutex_); signatures_) return *signatures_;
  std::string found = through_cache();  // It may warn, so no lock is held.
  const std::scoped_lock lock(mutex_);
  if (!signatures_) signatures_ = std::move(found);
  return *signatures_;
}

std::string LayoutSource::through_cache() const {
  const std::string key = key_ + " layouts";
  if (auto entry = cache_ ? cache_->get(key) : std::nullopt) return std::move(entry->value);
  std::string found = compile_for_layouts();
  try {
    if (cache_ && !found.empty()) cache_->put(key, {found});
  } catch (const std::filesystem::filesystem_error&) {  // NOLINT(bugprone-empty-catch): it costs speed only.
  }
  return found;
}

bool LayoutSource::is_unchanged() const {
  if (key_.empty()) return users_headers_digest(source_, options_) == headers_digest_;
  return Program(source_, options_).cache_key(request_) == key_;
}

std::string LayoutSource::compile_for_layouts() const {
  if (!is_unchanged()) return {};
  try {
    const ObjectCode code = Program(source_, debug_options(options_, request_.target))
                                .compile({.name_expressions = request_.name_expressions});
    if (!is_unchanged()) return {};
    return write_signatures(debug_signatures(code.image(), declared_symbols(code.info().declarations)));
  } catch (const CompileError&) {
    return {};
  }
}

}  // namespace cuspid::detail
