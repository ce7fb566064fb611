#include "compiler/build.hpp"

#include <cuda.h>

#include <filesystem>

#include "common/text.hpp"
#include "compiler/build_error.hpp"
#include "compiler/checked_layout.hpp"
#include "compiler/host_code.hpp"
#include "compiler/host_compiler.hpp"
#include "compiler/inventory.hpp"
#include "compiler/pruning.hpp"
#include "compiler/rewriter.hpp"
#include "compiler/tokens.hpp"
#include "driver/settings.hpp"

namespace cuspid::cpu {
namespace {

using Flags = std::vector<std::string>;

Flags operator+(Flags flags, const Flags& more) {
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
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

Flags code_flags(const BuildOptions& options, const HostCompiler& compiler, const Rewritten& source) {
  Flags flags{"-c", "-pipe",
              options.debug && !options.optimize_debug_code ? "-O0"
              : compiles_checks()                           ? "-O1"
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
              "-fsanitize=alignment,return", "-fno-sanitize-recover=all",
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
                         "-Wno-invalid-source-encoding", "-fno-strict-float-cast-overflow"};
  }
  if (source.uses_volatile) flags.emplace_back("-fsanitize-coverage=trace-pc");
#if defined(__x86_64__)
  // Before glibc 2.39, the usual way to reach thread-local data gets slow once another library is loaded.
  flags.emplace_back("-mtls-dialect=gnu2");
  // For cuspid/casts.h, which knows the instructions of SSE, while some systems default to AVX. Each
  // conversion must stay right behind its check.
  flags = flags + Flags{"-mno-avx",
                        "-fsanitize=float-cast-overflow",
                        "-fsanitize-recover=float-cast-overflow",
                        "-fno-tree-sink",
                        "-fno-tree-slp-vectorize",
                        "-fno-schedule-insns2",
                        "-fno-tree-pre",
                        "-fno-code-hoisting",
                        "-fno-gcse"};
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

std::string advice_for(std::string_view diagnostics, const BuildOptions& options) {
  const auto has = [&](std::string_view words) { return diagnostics.find(words) != std::string_view::npos; };
  return !options.has_host_code && (has(": No such file") || has("' file not found")) ? header_advice() : "";
}

}  // namespace

int compiler_version() noexcept try { return driver::settings().driver_version; } catch (...) {
  return CUDA_VERSION;  // The driver is the one to report a bad setting.
}

bool compiles_checks() noexcept try { return driver::settings().checks; } catch (...) {
  return true;
}

BuildProducts build(const ProgramSources& sources, const BuildOptions& options, std::string& log) {
  const HostCompiler& compiler = HostCompiler::get();
  const os::ScratchFolder workspace;
  const auto make = [&](const std::string& product, const Flags& flags) {
    const auto [succeeded, output] =
        compiler.run(flags + Flags{"-o", workspace.path(product)}, workspace, options.poll);
    log += quote_lines(output, sources.main);
    if (!succeeded) throw BuildError(NVRTC_ERROR_COMPILATION, advice_for(output, options));
    return workspace.read(product);
  };

  const Flags language = language_flags(options, compiler);
  ProgramWithHostCode program{make(
      "preprocessed.ii", language + preprocessor_flags(options, sources.main.name) +
                             write_sources(sources, options.macros, workspace) + options.preprocessor_flags)};
  if (compiler.is_clang()) program.text = with_plain_file_names(program.text);
  if (options.has_host_code) program = rewrite_launches(program.text);
  const Rewritten rewritten = rewrite(program.text, compiles_checks());
  workspace.write("kernels.ii",
                  options.has_host_code ? rewritten.text : without_unused_built_ins(rewritten.text));
  std::string object = make(
      "kernels.o", language + code_flags(options, compiler, rewritten) +
                       Flags{"-fdebug-prefix-map=" + workspace.path() + '=', workspace.path("kernels.ii")});
  if (options.has_host_code) workspace.write("kernels.o", object = without_host_code(object, program));

  const Inventory inventory(object);
  BuildProducts products{.declarations = inventory.declarations(options.architecture)};
  for (std::size_t i = 0; const std::string& expression : sources.name_expressions) {
    const std::string symbol = inventory.target_of(name_expression_holder(i++));
    products.lowered_names[expression] = symbol;
    if (symbol.empty()) {
      throw BuildError(
          NVRTC_ERROR_COMPILATION,
          text_of(
              "the name expression '", expression,
              "' is neither a __global__ function nor the address of a __device__ or __constant__ variable"));
    }
  }
  if (!options.makes_code || options.syntax_only) return products;

  // Sorting puts the margins of cuspid/kernel.h around shared memory.
  Flags link_flags{"-shared", "-nodefaultlibs", "-fno-lto", "-Wl,-z,defs,-Bsymbolic,--sort-section=name"};
  if (compiles_checks()) {
    workspace.write("kernels.o", spread_variables(object));
    link_flags.emplace_back("-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset");
  }
  const std::string shared_object =
      make("kernels.so", link_flags + Flags{workspace.path("kernels.o"), "-lgcc", "-lm", "-lc"});
  Manifest manifest = inventory.locate_in(shared_object);
  if (compiles_checks()) {
    manifest.memory_map = map_memory(shared_object);
    manifest.memory_map->has_structs = rewritten.defines_structs || options.has_host_code;
  }
  products.image = make_image({std::move(manifest), shared_object});
  return products;
}

}  // namespace cuspid::cpu
