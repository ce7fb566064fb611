#include "compiler/build.hpp"

#include "common/text.hpp"
#include "compiler/build_error.hpp"
#include "compiler/cast_checks.hpp"
#include "compiler/checked_layout.hpp"
#include "compiler/flags.hpp"
#include "compiler/host_code.hpp"
#include "compiler/host_compiler.hpp"
#include "compiler/inventory.hpp"
#include "compiler/llvm_casts.hpp"
#include "compiler/pruning.hpp"
#include "compiler/rewriter.hpp"
#include "compiler/tokens.hpp"

namespace cuspid::cpu {
namespace {

std::string advice_for(std::string_view diagnostics, const BuildOptions& options) {
  const auto has = [&](std::string_view words) { return diagnostics.find(words) != std::string_view::npos; };
  return !options.has_host_code && (has(": No such file") || has("' file not found")) ? header_advice() : "";
}

}  // namespace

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
  RewriteOptions how{.for_checks = compiles_checks(),
                     .marks_used_atomics = compiles_checks() && options.debug};
  const auto write_source = [&] {
    Rewritten source = rewrite(program.text, how);
    workspace.write("kernels.ii",
                    options.has_host_code ? source.text : without_unused_built_ins(source.text));
    return source;
  };
  const Rewritten rewritten = write_source();
  const Flags code = language + code_flags(options, compiler, rewritten) +
                     Flags{"-fdebug-prefix-map=" + workspace.path() + '='},
              source{workspace.path("kernels.ii")};
  std::string object = make("kernels.o", code + source);

  if (needs_careful_casts(object, compiler.is_clang())) {
    const Flags careful = code + careful_cast_flags(options, compiler) + Flags{"-w"};
    if (compiler.is_clang()) {
      const Flags to_ir{"-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"};
      workspace.write("kernels.ll", with_gpu_conversions(make("kernels.ll", careful + to_ir + source)));
      object = make("kernels.o", careful + Flags{workspace.path("kernels.ll")});
    } else {
      how.holds_casts = true;
      write_source();
      object = make("kernels.o", careful + source);
    }
  }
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
