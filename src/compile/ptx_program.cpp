// PTX, which the linker compiles.

#include <mutex>

#include "compile/compiler.hpp"
#include "cuspid/linker.hpp"
#include "cuspid/native/host_runtime.hpp"
#include "cuspid/native/library_search.hpp"
#include "cuspid/native/text.hpp"
#include "loader/compiler_use.hpp"
#include "os/files.hpp"

namespace cuspid::detail {
namespace {

constexpr std::string_view options_for_ptx =
    "max_register_count time link_time_optimization debug lineinfo ftz prec_div prec_sqrt fma ptxas_options "
    "split_compile no_cache";

LinkerOptions linker_options(const ProgramOptions& options) {
  return {.name = options.name,
          .arch = options.arch,
          .max_register_count = options.max_register_count,
          .time = options.time.has_value(),
          .link_time_optimization = options.link_time_optimization,
          .debug = options.debug,
          .lineinfo = options.lineinfo,
          .ftz = options.ftz,
          .prec_div = options.prec_div,
          .prec_sqrt = options.prec_sqrt,
          .fma = options.fma,
          .ptxas_options = options.ptxas_options,
          .split_compile = options.split_compile,
          .no_cache = options.no_cache};
}

class PtxProgram final : public ProgramState {
 public:
  using ProgramState::ProgramState;

  [[nodiscard]] CompilerBackend backend() const override {
    return Linker::backend() == LinkerBackend::driver ? CompilerBackend::driver : CompilerBackend::nvjitlink;
  }

  [[nodiscard]] void* native() const override { return linker().native(); }

  void check(const CompileOptions& request) const override {
    require_target(request.target, "PTX", {CodeType::cubin, CodeType::ptx});
  }

  [[nodiscard]] Fingerprint fingerprint(CodeType /*target*/) const override {
    const char* library = backend() == CompilerBackend::driver ? "cuda" : "nvJitLink";
    return {hash_command(os::file_stamp(native::load_library(library).path),
                         linker_options(options).nvjitlink_flags())
                .digest()};
  }

  ObjectCode compile(const CompileOptions& request) override {
    const Linker ready = linker();
    ObjectCode cubin = ready.link();
    if (request.log != nullptr) *request.log = ready.info_log();
    return request.target == CodeType::ptx ? input() : cubin;
  }

 private:
  [[nodiscard]] ObjectCode input() const {
    return ObjectCode::from_image(CodeType::ptx, source + '\0', {.name = options.name});
  }

  /// Made when first needed: adding PTX to a linker compiles it, which a cache hit must not pay for.
  Linker linker() const {
    if (const std::scoped_lock lock(mutex_); linker_) return *linker_;
    const Linker made({input()}, linker_options(options));  // It may warn, so no lock is held.
    const std::scoped_lock lock(mutex_);
    return linker_ ? *linker_ : linker_.emplace(made);
  }

  mutable std::mutex mutex_;
  mutable std::optional<Linker> linker_;
};

}  // namespace

std::shared_ptr<ProgramState> make_ptx_program(std::string_view source, ProgramOptions options) {
  require_nvidia_compilers("compiling PTX");
  if (const std::string ignored = options_set(options, options_for_ptx); !ignored.empty()) {
    native::warn(native::Warning::user, "these options are ignored for PTX source: " + ignored);
  }
  source = source.substr(0, source.find_last_not_of('\0') + 1);  // NVRTC ends its PTX with one.
  return std::make_shared<PtxProgram>(clean_text(source, "the PTX"), std::move(options));
}

}  // namespace cuspid::detail
