#include "cuspid/program_options.hpp"

#include <algorithm>
#include <cctype>

#include "cuspid/device.hpp"
#include "cuspid/native/program_option_fields.hpp"
#include "cuspid/native/text.hpp"
#include "os/files.hpp"

namespace cuspid {
namespace {

/// Spells one option. The type of its field decides the form.
struct FlagWriter {
  const std::string& flag;
  std::vector<std::string>& flags;

  void add(const std::string& value) const { flags.push_back(flag + '=' + value); }
  void add(int value) const { add(std::to_string(value)); }
  void add(bool value) const { add(std::string(value ? "true" : "false")); }

  void operator()(bool present) const {
    if (present) flags.push_back(flag);
  }
  template <class T>
  void operator()(const std::optional<T>& value) const {
    if (value) add(*value);
  }
  template <class T>
  void operator()(const std::vector<T>& values) const {
    for (const T& value : values) add(value);
  }
};

std::string nvrtc_flag_name(const native::ProgramOptionField& field) {
  if (field.nvrtc_flag != nullptr) return field.nvrtc_flag;
  std::string flag = std::string("--") + field.name;
  std::ranges::replace(flag, '_', '-');
  return flag;
}

}  // namespace

std::span<const native::ProgramOptionField> native::program_option_fields() {
#define FIELD(name, flag)              \
  {                                    \
    #name, &ProgramOptions::name, flag \
  }
  static constexpr ProgramOptionField fields[] = {
      FIELD(relocatable_device_code, nullptr),
      FIELD(extensible_whole_program, nullptr),
      FIELD(debug, "--device-debug"),
      FIELD(lineinfo, "--generate-line-info"),
      FIELD(device_code_optimize, "--dopt"),
      FIELD(ptxas_options, nullptr),
      FIELD(max_register_count, "--maxrregcount"),
      FIELD(ftz, nullptr),
      FIELD(prec_sqrt, nullptr),
      FIELD(prec_div, nullptr),
      FIELD(fma, "--fmad"),
      FIELD(use_fast_math, "--use_fast_math"),
      FIELD(extra_device_vectorization, nullptr),
      FIELD(link_time_optimization, "--dlink-time-opt"),
      FIELD(gen_opt_lto, nullptr),
      FIELD(define_macro, nullptr),
      FIELD(undefine_macro, nullptr),
      FIELD(include_path, nullptr),
      FIELD(use_bundled_headers, nullptr),
      FIELD(pre_include, nullptr),
      FIELD(no_source_include, nullptr),
      FIELD(std, nullptr),
      FIELD(builtin_move_forward, nullptr),
      FIELD(builtin_initializer_list, nullptr),
      FIELD(disable_warnings, nullptr),
      FIELD(restrict, nullptr),
      FIELD(device_as_default_execution_space, nullptr),
      FIELD(device_int128, nullptr),
      FIELD(optimization_info, nullptr),
      FIELD(no_display_error_number, nullptr),
      FIELD(diag_error, nullptr),
      FIELD(diag_suppress, nullptr),
      FIELD(diag_warn, nullptr),
      FIELD(brief_diagnostics, nullptr),
      FIELD(time, nullptr),
      FIELD(split_compile, nullptr),
      FIELD(fdevice_syntax_only, nullptr),
      FIELD(minimal, nullptr),
      FIELD(no_cache, nullptr),
      FIELD(fdevice_time_trace, nullptr),
      FIELD(device_float128, nullptr),
      FIELD(frandom_seed, nullptr),
      FIELD(ofast_compile, "--Ofast-compile"),
      FIELD(pch, nullptr),
      FIELD(create_pch, nullptr),
      FIELD(use_pch, nullptr),
      FIELD(pch_dir, nullptr),
      FIELD(pch_verbose, nullptr),
      FIELD(pch_messages, nullptr),
      FIELD(instantiate_templates_in_pch, nullptr),
      FIELD(numba_debug, nullptr),
  };
#undef FIELD
  return fields;
}

std::string ProgramOptions::resolved_arch() const {
  if (arch.empty()) return "sm_" + Device().arch();
  return std::isdigit(static_cast<unsigned char>(arch.front())) != 0 ? "sm_" + arch : arch;
}

std::vector<std::string> ProgramOptions::nvrtc_flags() const {
  std::vector<std::string> flags{"-arch=" + resolved_arch()};
  for (const auto& field : native::program_option_fields()) {
    const std::string flag = nvrtc_flag_name(field);
    const FlagWriter write{flag, flags};
    if (flag == "--dopt") {  // NVRTC has no way to say "off".
      if (device_code_optimize.value_or(false)) write.add(std::string("on"));
    } else if (flag == "--use-bundled-headers") {
      if (use_bundled_headers) write.add((os::user_cache_directory() / "cuspid" / "nvrtc-headers").string());
    } else {
      std::visit([&](auto member) { write(this->*member); }, field.member);
    }
  }
  for (const std::string& flag : flags) {
    if (flag.find('\0') != std::string::npos) {
      fail<std::invalid_argument>("the option ", flag.c_str(), " is cut short by a NUL character");
    }
  }
  return flags;
}

}  // namespace cuspid
