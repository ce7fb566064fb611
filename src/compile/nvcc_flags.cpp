#include "compile/nvcc_flags.hpp"

#include <algorithm>

#include "compile/compiler.hpp"
#include "compile/flags.hpp"
#include "compile/nvcc.hpp"
#include "cuspid/native/text.hpp"

namespace cuspid::detail {
namespace {

/// nvcc spells these as NVRTC does.
constexpr std::string_view options_of_both =
    "relocatable_device_code extensible_whole_program debug lineinfo device_code_optimize max_register_count "
    "ftz prec_sqrt prec_div fma use_fast_math extra_device_vectorization std disable_warnings restrict "
    "optimization_info no_display_error_number diag_error diag_suppress diag_warn brief_diagnostics "
    "split_compile fdevice_syntax_only frandom_seed ofast_compile";

constexpr std::string_view options_of_its_parts =
    "define_macro undefine_macro include_path pre_include no_source_include ptxas_options "
    "link_time_optimization";

/// These save NVRTC time, or turn on what nvcc always has.
constexpr std::string_view options_without_effect =
    "builtin_move_forward builtin_initializer_list device_int128 device_float128 minimal no_cache "
    "use_bundled_headers use_libdevice gen_opt_lto pch pch_dir pch_verbose pch_messages "
    "instantiate_templates_in_pch";

}  // namespace

NvccFlags::NvccFlags(const ProgramOptions& options) : ptxas(options.ptxas_options) {
  const std::string lacking =
      options_set(options, concat(options_of_both, ' ', options_of_its_parts, ' ', options_without_effect));
  if (!lacking.empty())
    fail<std::invalid_argument>("nvcc, which compiles host code, lacks the option ", lacking);

  ProgramOptions shared = only_options(options, options_of_both);
  if (options.link_time_optimization) shared.relocatable_device_code = true;
  own = shared.nvrtc_flags();
  for (const std::string& flag : own) {
    if (!is_safe_for_nvcc(flag)) fail<std::invalid_argument>("'", flag, "' is not an option of nvcc");
  }
  // These only make it accept more, and many programs are built with them.
  own.insert(own.end(), {"--expt-relaxed-constexpr", "--extended-lambda", "-Wno-deprecated-gpu-targets"});

  // Past a first error, a header that includes itself twice would fill the disk.
  preprocessor = {"-Wfatal-errors", "-fdiagnostics-color=never"};
  const auto add = [&](const char* flag, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      require_no_nul(value, "the option");
      if (!value.empty()) preprocessor.push_back(flag + value);
    }
  };
  const std::string folder = std::filesystem::path(options.name).parent_path().string();
  if (!options.no_source_include) add("-iquote", {folder.empty() ? "." : folder});
  add("-D", options.define_macro);
  add("-U", options.undefine_macro);
  add("-I", options.include_path);
  if (options.disable_warnings) preprocessor.emplace_back("-w");
}

std::string response_file(const std::vector<std::string>& arguments) {
  std::string text;
  for (const std::string& argument : arguments) {
    text += '"';
    for (const char c : argument) text.append(c == '"' || c == '\\' ? "\\" : "") += c;
    text += "\"\n";
  }
  return text;
}

}  // namespace cuspid::detail
