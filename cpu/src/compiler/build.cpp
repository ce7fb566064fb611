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

/// The host compiler in a folder of its own.
struct Workshop {
  const ProgramSources& sources;
  const BuildOptions& options;
  std::string& log;
  const HostCompiler& compiler = HostCompiler::get();
  os::ScratchFolder folder = os::ScratchFolder();

  [[nodiscard]] os::CommandOutcome run(const std::string& product, const Flags& flags) const {
    return compiler.run(flags + Flags{"-o", folder.path(product)}, folder, options.poll);
  }

  [[nodiscard]] std::string take(const std::string& product, const os::CommandOutcome& outcome) const {
    log += quote_lines(outcome.output, sources.main);
    if (!outcome.succeeded) throw BuildError(NVRTC_ERROR_COMPILATION, advice_for(outcome.output, options));
    return folder.read(product);
  }

  [[nodiscard]] std::string make(const std::string& product, const Flags& flags) const {
    return take(product, run(product, flags));
  }
};

/// Compiles preprocessed text as often as cuspid/casts.h asks for.
class Compilation {
 public:
  explicit Compilation(const Workshop& shop) : shop_(shop) {}

  std::string object_of(std::string_view text) {
    text_ = text;
    how_ = {.for_checks = compiles_checks(),
            .marks_used_atomics = compiles_checks() && shop_.options.debug,
            .casts = {.is_for_clang = shop_.compiler.is_clang()}};
    std::string object = make("kernels.o", {});
    if (!needs_careful_casts(object, shop_.compiler.is_clang())) return object;
    const Flags careful = careful_cast_flags(shop_.options, shop_.compiler) + Flags{"-w"};
    if (shop_.compiler.is_clang()) {
      const Flags to_ir{"-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"};
      shop_.folder.write("kernels.ll", with_gpu_conversions(make("kernels.ll", careful + to_ir)));
      return shop_.make("kernels.o", flags() + careful + Flags{shop_.folder.path("kernels.ll")});
    }
    how_.casts.care = CastCare::held;
    object = make("kernels.o", careful);
    if (!has_folded_cast(object)) return object;
    how_.casts.care = CastCare::unfolded;
    how_.marks_used_atomics = how_.for_checks;
    return make("kernels.o", careful + Flags{"-O0"});
  }

  [[nodiscard]] bool defines_structs() const { return source_.defines_structs; }

 private:
  [[nodiscard]] Flags flags() const {
    return language_flags(shop_.options, shop_.compiler) +
           code_flags(shop_.options, shop_.compiler, source_) +
           Flags{"-fdebug-prefix-map=" + shop_.folder.path() + '='};
  }

  os::CommandOutcome run(const std::string& product, const Flags& more) {
    source_ = rewrite(text_, how_);
    shop_.folder.write("kernels.ii",
                       shop_.options.has_host_code ? source_.text : without_unused_built_ins(source_.text));
    return shop_.run(product, flags() + more + Flags{shop_.folder.path("kernels.ii")});
  }

  /// Returns whether there were any new ones.
  bool find_look_alikes() {
    if (!source_.has_rewritten_casts) return false;
    how_.casts.marks_places = true;
    const Flags all_errors{"-fsyntax-only", "-w",
                           shop_.compiler.is_clang() ? "-ferror-limit=0" : "-fmax-errors=0"};
    const std::string diagnostics = run("unused", all_errors).output;
    how_.casts.marks_places = false;
    return how_.casts.add_look_alikes(diagnostics);
  }

  std::string make(const std::string& product, const Flags& more) {
    for (;;) {
      const os::CommandOutcome outcome = run(product, more);
      if (outcome.succeeded || !find_look_alikes()) return shop_.take(product, outcome);
    }
  }

  const Workshop& shop_;
  std::string_view text_;
  RewriteOptions how_;
  Rewritten source_;
};

std::string device_part_of(std::string_view text, Compilation& compilation, const Workshop& shop) {
  const ProgramWithHostCode program = rewrite_host_source(text);
  const std::size_t logged = shop.log.size();
  std::string object = compilation.object_of(program.text);
  if (const VariableNames names = variables_set_at_load(object, program); !names.empty()) {
    // A name may be only that of a host variable, which gets no initialiser.
    if (const std::string completed = rewrite_host_source(text, names).text; completed != program.text) {
      shop.log.resize(logged);
      object = compilation.object_of(completed);
    }
  }
  shop.folder.write("kernels.o", object = without_host_code(object, program));
  return object;
}

}  // namespace

BuildProducts build(const ProgramSources& sources, const BuildOptions& options, std::string& log) {
  const Workshop shop{sources, options, log};
  std::string text =
      shop.make("preprocessed.ii",
                language_flags(options, shop.compiler) + preprocessor_flags(options, sources.main.name) +
                    write_sources(sources, options.macros, shop.folder) + options.preprocessor_flags);
  if (shop.compiler.is_clang()) text = with_plain_file_names(text);
  Compilation compilation(shop);
  const std::string object =
      options.has_host_code ? device_part_of(text, compilation, shop) : compilation.object_of(text);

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
    shop.folder.write("kernels.o", spread_variables(object));
    link_flags.emplace_back("-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset");
  }
  const std::string shared_object =
      shop.make("kernels.so", link_flags + Flags{shop.folder.path("kernels.o"), "-lgcc", "-lm", "-lc"});
  Manifest manifest = inventory.locate_in(shared_object);
  if (compiles_checks()) {
    manifest.memory_map = map_memory(shared_object);
    manifest.memory_map->has_structs = compilation.defines_structs() || options.has_host_code;
  }
  products.image = make_image({std::move(manifest), shared_object});
  return products;
}

}  // namespace cuspid::cpu
