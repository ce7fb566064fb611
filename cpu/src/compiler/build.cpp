#include "compiler/build.hpp"

#include "common/text.hpp"
#include "compiler/build_error.hpp"
#include "compiler/checked_layout.hpp"
#include "compiler/compilation.hpp"
#include "compiler/host_code.hpp"
#include "compiler/inventory.hpp"
#include "compiler/tokens.hpp"

namespace cuspid::cpu {
namespace {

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
