#include "compiler/options.hpp"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "common/text.hpp"
#include "compiler/build_error.hpp"

namespace cuspid::cpu {
namespace {

[[noreturn]] void refuse_option(const std::string& reason) {
  throw BuildError(NVRTC_ERROR_INVALID_OPTION, reason);
}

void set_architecture(BuildOptions& options, const std::string& name) {
  options.makes_code = name.starts_with("sm_");
  const bool has_prefix = options.makes_code || name.starts_with("compute_");
  const std::string_view suffix =
      std::from_chars(name.data() + (name.find('_') + 1), name.data() + name.size(), options.architecture = 0)
          .ptr;
  if (!has_prefix || std::ranges::count(architectures, options.architecture) == 0 ||
      !(suffix.empty() || suffix == "a" || suffix == "f")) {
    refuse_option(text_of("invalid value for --gpu-architecture (-arch): '", name, "' is none of sm_",
                          architectures.front(), " to sm_", architectures.back()));
  }
}

void set_standard(BuildOptions& options, const std::string& name) {
  if (name == "c++03" || name == "c++11") {
    options.standard = "c++14";  // The least that the CPU device's headers need.
  } else if (name == "c++14" || name == "c++17" || name == "c++20") {
    options.standard = name;
  } else {
    refuse_option(
        text_of("invalid value for --std: '", name, "' is none of c++03, c++11, c++14, c++17 and c++20"));
  }
}

template <bool BuildOptions::* flag, bool value = true>
void set_flag(BuildOptions& options, const std::string&) {
  options.*flag = value;
}

template <char letter>
void preprocess_with(BuildOptions& options, const std::string& value) {
  if (value.empty()) return;
  const std::string prefix = letter == 'i' ? "--include=" : std::string{'-', letter};
  options.preprocessor_flags.push_back(prefix + value);
}

void define_macro(BuildOptions& options, const std::string& value) {
  std::string definition = value.substr(0, value.find('\n'));
  if (definition.empty()) return;
  if (definition.find('=') == std::string::npos) definition += "=1";
  definition[definition.find('=')] = ' ';
  options.macros += text_of("#define ", definition, "\n\n");  // It may end with a backslash.
}

void undefine_macro(BuildOptions& options, const std::string& name) {
  if (!name.empty()) options.macros += text_of("#undef ", name.substr(0, name.find('\n')), "\n\n");
}

void refuse_intermediate_code(BuildOptions&, const std::string&) {
  refuse_option(
      "the CPU device compiles source straight to host code, and makes no LTO-IR, OptiX IR or Tile IR");
}

struct OptionRule {
  std::string_view name;
  std::string_view short_name;
  bool has_value;
  void (*apply)(BuildOptions&, const std::string& value) = nullptr;  // Null if it only matters to a GPU.
};

constexpr OptionRule option_rules[] = {
    {"gpu-architecture", "arch", true, set_architecture},
    {"std", "std", true, set_standard},
    {"define-macro", "D", true, define_macro},
    {"undefine-macro", "U", true, undefine_macro},
    {"include-path", "I", true, preprocess_with<'I'>},
    {"pre-include", "include", true, preprocess_with<'i'>},
    {"no-source-include", "no-source-include", false, set_flag<&BuildOptions::search_source_folder, false>},
    {"cuspid-host-code", "cuspid-host-code", false, set_flag<&BuildOptions::has_host_code>},
    {"device-debug", "G", false, set_flag<&BuildOptions::debug>},
    {"dopt", "dopt", true, set_flag<&BuildOptions::optimize_debug_code>},
    {"generate-line-info", "lineinfo", false, set_flag<&BuildOptions::line_info>},
    {"fdevice-syntax-only", "fdevice-syntax-only", false, set_flag<&BuildOptions::syntax_only>},
    {"disable-warnings", "w", false,
     [](BuildOptions& options, const std::string&) { options.warning_flags.emplace_back("-w"); }},
    {"Wreorder", "Wreorder", false,
     [](BuildOptions& options, const std::string&) { options.warning_flags.emplace_back("-Wreorder"); }},
    {"warning-as-error", "Werror", true,
     [](BuildOptions& options, const std::string& kinds) {
       if (kinds.find("all-warnings") != std::string::npos) options.warning_flags.emplace_back("-Werror");
     }},
    {"dlink-time-opt", "dlto", false, refuse_intermediate_code},
    {"optix-ir", "optix-ir", false, refuse_intermediate_code},
    {"enable-tile", "enable-tile", false, refuse_intermediate_code},
    {"tile-only", "tile-only", false, refuse_intermediate_code},

    {"brief-diagnostics", "brief-diag", true},
    {"builtin-initializer-list", "builtin-initializer-list", true},
    {"builtin-move-forward", "builtin-move-forward", true},
    {"create-pch", "create-pch", true},
    {"device-as-default-execution-space", "default-device", false},
    {"device-c", "dc", false},
    {"device-float128", "device-float128", false},
    {"device-int128", "device-int128", false},
    {"device-stack-protector", "device-stack-protector", true},
    {"device-w", "dw", false},
    {"diag-error", "diag-error", true},
    {"diag-suppress", "diag-suppress", true},
    {"diag-warn", "diag-warn", true},
    {"display-error-number", "err-no", false},
    {"extensible-whole-program", "ewp", false},
    {"extra-device-vectorization", "extra-device-vectorization", false},
    {"fdevice-time-trace", "fdevice-time-trace", true},
    {"fmad", "fmad", true},
    {"frandom-seed", "frandom-seed", true},
    {"ftz", "ftz", true},
    {"gen-opt-lto", "gen-opt-lto", false},
    {"instantiate-templates-in-pch", "instantiate-templates-in-pch", true},
    {"jump-table-density", "jtd", true},
    {"maxrregcount", "maxrregcount", true},
    {"minimal", "minimal", false},
    {"modify-stack-limit", "modify-stack-limit", true},
    {"no-cache", "no-cache", false},
    {"no-display-error-number", "no-err-no", false},
    {"numba-debug", "numba-debug", false},
    {"Ofast-compile", "Ofc", true},
    {"optimization-info", "opt-info", true},
    {"pch", "pch", false},
    {"pch-dir", "pch-dir", true},
    {"pch-messages", "pch-messages", true},
    {"pch-verbose", "pch-verbose", true},
    {"prec-div", "prec-div", true},
    {"prec-sqrt", "prec-sqrt", true},
    {"ptxas-options", "Xptxas", true},
    {"relocatable-device-code", "rdc", true},
    {"restrict", "restrict", false},
    {"simt-only", "simt-only", false},
    {"split-compile", "split-compile", true},
    {"time", "time", true},
    {"use-bundled-headers", "use-bundled-headers", true},
    {"use-pch", "use-pch", true},
    {"use_fast_math", "use_fast_math", false},
};

}  // namespace

BuildOptions parse_options(std::span<const char* const> arguments) {
  BuildOptions options;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::size_t first = i;
    const std::string_view argument = arguments[i];
    if (argument.empty()) continue;
    const bool is_long = argument.starts_with("--");
    const bool is_letter =
        argument.starts_with("-D") || argument.starts_with("-U") || argument.starts_with("-I");
    const std::string_view spelled = argument.substr(0, is_letter ? 2 : argument.find_first_of("= "));
    const auto* rule = std::ranges::find_if(option_rules, [&](const OptionRule& each) {
      return spelled.starts_with('-') &&
             spelled.substr(is_long ? 2 : 1) == (is_long ? each.name : each.short_name);
    });
    if (rule == std::end(option_rules)) refuse_option(text_of("unrecognized option ", argument, " found"));

    std::string_view value = argument.substr(spelled.size());
    if (value.starts_with('=') || value.starts_with(' ')) {
      value.remove_prefix(1);
    } else if (value.empty() && rule->has_value) {
      if (++i == arguments.size()) refuse_option(text_of("the option ", argument, " needs a value"));
      value = arguments[i];
    }
    if (rule->apply != nullptr) rule->apply(options, std::string(value));
    if (rule->name.find("pch") == std::string_view::npos &&
        rule->name.find("time") == std::string_view::npos && rule->name != "no-cache")
      options.for_nvrtc.insert(options.for_nvrtc.end(), &arguments[first], &arguments[i] + 1);
  }
  return options;
}

}  // namespace cuspid::cpu
