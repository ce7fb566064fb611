#include "compiler/flags.hpp"

#include <cuda.h>

#include <filesystem>

#include "common/text.hpp"
#include "driver/settings.hpp"

namespace cuspid::cpu {
namespace {

bool optimizes(const BuildOptions& options) { return !options.debug || options.optimize_debug_code; }

/// Makes the compiler call cuspid/call_outs.h before each access, and keep to those that the source has.
Flags check_flags(const BuildOptions& options, const HostCompiler& compiler) {
  Flags flags{"-fsanitize=thread", "-fno-builtin-memcpy", "-fno-builtin-memset",
              // Barriers are told apart by the calls that lead to them.
              "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"};
  for (const char* name : {"frexp", "modf", "remquo", "sincos"})  // See cuspid/math.h.
    flags = flags + Flags{text_of("-fno-builtin-", name), text_of("-fno-builtin-", name, 'f')};
  if (!options.debug && !options.line_info) {
    // Errors need lines, and the image must not depend on the folder.
    std::error_code removed;
    const std::filesystem::path folder = std::filesystem::current_path(removed);
    flags = flags + Flags{"-gdwarf-4", "-g1"};
    if (folder.has_filename()) flags.push_back("-fdebug-prefix-map=" + folder.native() + "=.");
  }
  if (compiler.is_clang()) {
    return flags +
           Flags{"-mllvm", "-tsan-instrument-func-entry-exit=0", "-mllvm", "-tsan-distinguish-volatile",
                 "-mllvm", "-tsan-instrument-read-before-write", "-mllvm", "-tsan-instrument-atomics=0"};
  }
  return flags + Flags{"--param=tsan-instrument-func-entry-exit=0", "--param=tsan-distinguish-volatile=1",
                       // These would load what a thread may not need, merge stores, or take a shared variable
                       // that nothing writes for a constant.
                       "-fno-tree-loop-im", "-fno-tree-sink", "-fno-tree-cselim",
                       "-fno-ipa-reference-addressable"};
}

}  // namespace

int compiler_version() noexcept try { return driver::settings().driver_version; } catch (...) {
  return CUDA_VERSION;  // The driver is the one to report a bad setting.
}

bool compiles_checks() noexcept try { return driver::settings().checks; } catch (...) {
  return true;
}

Flags language_flags(const BuildOptions& options, const HostCompiler& compiler) {
  return Flags{"-std=" + options.standard,
               options.has_host_code ? "-fexceptions" : "-fno-exceptions",
               options.has_host_code ? "-frtti" : "-fno-rtti",
               "-fPIC",
               "-fdiagnostics-color=never",
               compiler.is_clang() ? "-ferror-limit=100" : "-fmax-errors=100",  // As NVRTC.
               "-fno-show-column",  // Rewriting keeps lines, but not columns.
               compiler.is_clang() ? "-fno-caret-diagnostics" : "-fno-diagnostics-show-caret"} +
         options.warning_flags;
}

Flags preprocessor_flags(const BuildOptions& options, const std::string& program_name) {
  // Past a first error, a header that includes itself twice would fill the disk.
  Flags flags{"-E",
              "-Wfatal-errors",
              options.has_host_code ? "-D__CUSPID_HOST_PROGRAM" : "-nostdinc",
              "-U_FORTIFY_SOURCE",  // It would redefine printf.
              text_of("-D__CUDA_ARCH__=", options.architecture * 10),
              text_of("-D__CUDACC_VER_MAJOR__=", compiler_version() / 1000),
              text_of("-D__CUDACC_VER_MINOR__=", compiler_version() % 1000 / 10)};
  if (options.debug) flags.emplace_back("-D__CUDACC_DEBUG__");
  if (compiles_checks()) flags.emplace_back("-D__CUSPID_CHECKS");
  const std::string folder = std::filesystem::path(program_name).parent_path();
  if (options.search_source_folder) flags.push_back("-iquote" + (folder.empty() ? "." : folder));
  return flags;
}

Flags code_flags(const BuildOptions& options, const HostCompiler& compiler, const Rewritten& source) {
  Flags flags{"-c", "-pipe",
              !optimizes(options) ? "-O0"
              : compiles_checks() ? "-O1"
                                  : "-O2",
              "-Wunused-variable", "-Wno-narrowing", "-fvisibility=hidden", "-ftls-model=local-dynamic",
              "-fno-threadsafe-statics", "-fno-math-errno", "-ffp-contract=off",
              // Kernels rely on these, and get away with it on a GPU.
              "-fno-strict-aliasing", "-fwrapv",
              // The headers define these.
              "-fno-builtin-printf", "-fno-builtin-malloc", "-fno-builtin-free",
              // Inventory follows references from section to section.
              "-ffunction-sections", "-fdata-sections",
              // These call cuspid/checks.h, and need no sanitizer's library.
              "-fsanitize=alignment,return,shift-exponent", "-fno-sanitize-recover=all",
              // For cuspid/casts.h.
              "-fsanitize=float-cast-overflow", "-fsanitize-recover=float-cast-overflow",
              // A large frame must not jump the guard below the stack.
              "-fstack-clash-protection", "-fno-stack-protector"};
  if (compiles_checks()) flags = flags + check_flags(options, compiler);
  for (const char* name : {"fmin", "fmax", "lrint", "llrint", "lround", "llround"})  // See cuspid/math.h.
    flags = flags + Flags{text_of("-fno-builtin-", name), text_of("-fno-builtin-", name, 'f')};
  if (options.debug || options.line_info) flags.emplace_back(options.debug ? "-g" : "-g1");
  if (source.has_cub) flags.emplace_back("-fsanitize-recover=alignment");  // See cuspid/checks.h.
  if (compiler.is_clang()) {
    if (source.uses_volatile) flags.emplace_back("-fsanitize-coverage=trace-pc,no-prune");
    return flags + Flags{"-fsanitize=array-bounds", "-fno-sanitize-recover=array-bounds", "-Wno-pass-failed",
                         "-Wno-invalid-source-encoding", "-Wno-shift-op-parentheses"};
  }
  if (source.uses_volatile) flags.emplace_back("-fsanitize-coverage=trace-pc");
#if defined(__x86_64__)
  // Before glibc 2.39, the usual way to reach thread-local data gets slow once another library is loaded.
  flags.emplace_back("-mtls-dialect=gnu2");
  // cuspid/cast_macros.h knows how SSE converts a single number, while some systems default to AVX.
  flags = flags + Flags{"-mno-avx", "-fno-tree-slp-vectorize"};
#else
  flags.emplace_back("-fno-tree-vectorize");  // cuspid/cast_macros.h converts single numbers.
#endif
  if (source.has_cub) flags.emplace_back("-fpermissive");  // Its classes reuse the names of templates.
  // __activemask() tells branches apart, and which comes first, by its address.
  if (source.asks_for_active_lanes) {
    flags = flags + Flags{"-fno-reorder-blocks", "-fno-crossjumping", "-fno-tree-tail-merge",
                          "-fno-thread-jumps",   "-fno-tree-ch",      "-fno-tree-dominator-opts"};
  }
  return flags + Flags{"-fsanitize=bounds", "-fno-gnu-unique", "-fno-ipa-icf", "-fno-extern-tls-init",
                       "-Wno-builtin-declaration-mismatch"};
}

Flags conversion_warning_flags(const HostCompiler& compiler) {
  if (compiler.is_clang()) return {"-Wno-everything", "-Wfloat-conversion", "-Wliteral-conversion"};
  // GCC sees that a constant does not fit only if it may fold it.
  return {"-Wfloat-conversion", "-fno-sanitize=all", "-fno-trapping-math"};
}

Flags careful_cast_flags(const BuildOptions& options, const HostCompiler& compiler) {
  if (compiler.is_clang())
    return {"-w", "-fno-sanitize=float-cast-overflow", "-fno-strict-float-cast-overflow"};
  return {"-w", "-Wa,--defsym,.Lcuspid_is_careful=1", optimizes(options) ? "-O1" : "-O0",
          // These would share a check or a conversion with another, or move one from the other.
          "-fno-tree-fre", "-fno-tree-dominator-opts", "-fno-thread-jumps", "-fno-tree-sink", "-fno-tree-ter",
          "-fno-tree-loop-optimize", "-fno-tree-loop-im", "-fno-move-loop-invariants", "-fno-ssa-phiopt"};
}

}  // namespace cuspid::cpu
