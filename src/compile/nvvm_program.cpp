// NVVM IR, compiled by libnvvm.

#include <algorithm>
#include <mutex>

#include "compile/compiler.hpp"
#include "compile/flags.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/file_search.hpp"
#include "cuspid/native/library_search.hpp"
#include "cuspid/native/text.hpp"
#include "loader/compiler_io.hpp"
#include "loader/compiler_use.hpp"
#include "loader/driver.hpp"
#include "loader/nvvm.hpp"
#include "os/files.hpp"

namespace cuspid {
namespace detail {
namespace {

constexpr std::string_view options_for_nvvm =
    "debug device_code_optimize ftz prec_sqrt prec_div fma numba_debug link_time_optimization no_cache "
    "use_libdevice ";
// cuda.core accepts these too, so they get a warning where the rest get an error.
constexpr std::string_view options_ignored_by_nvvm =
    "fdevice_time_trace device_float128 frandom_seed ofast_compile pch create_pch use_pch pch_dir "
    "pch_verbose "
    "pch_messages instantiate_templates_in_pch";

/// The copy that came with the libnvvm in use, since bitcode does not load into an older one.
std::filesystem::path libdevice_path() {
  const auto folder = native::load_library("nvvm").path.parent_path();
  for (const char* relative : {"../libdevice/libdevice.10.bc", "../nvvm/libdevice/libdevice.10.bc"}) {
    if (os::file_status(folder / relative)) return folder / relative;
  }
  const auto search = native::find_files(native::FileKind::bitcode, "device");
  if (search.found.empty()) throw LibraryNotFound(search.failure);
  return search.found.front().path;
}

std::string clean_module(std::string_view module, const std::string& name) {
  if (module.empty()) fail<std::invalid_argument>("Module source for '", name, "' cannot be empty");
  if (module.starts_with("\xEF\xBB\xBF")) module.remove_prefix(3);
  return std::string(module);
}

class NvvmProgram final : public ProgramState {
 public:
  NvvmProgram(std::string text, ProgramOptions settings)
      : ProgramState(std::move(text), std::move(settings)) {
    const CompilerUse use;
    latest_ = create();
  }

  [[nodiscard]] CompilerBackend backend() const override { return CompilerBackend::nvvm; }

  [[nodiscard]] void* native() const override {
    const std::scoped_lock lock(mutex_);
    return latest_.get();
  }

  void check(const CompileOptions& request) const override {
    require_target(request.target, "NVVM", {CodeType::ptx, CodeType::ltoir});
  }

  [[nodiscard]] Fingerprint fingerprint(CodeType target) const override {
    Sha256 hash = hash_command(os::file_stamp(native::load_library("nvvm").path),
                               options.nvvm_flags(target == CodeType::ltoir));
    hash.add_field(options.use_libdevice ? os::file_stamp(libdevice_path()) : "");
    for (const auto& [name, module] : options.extra_sources) hash.add_field(name).add_field(module);
    return {hash.digest()};
  }

  ObjectCode compile(const CompileOptions& request) override {
    const auto flags = options.nvvm_flags(request.target == CodeType::ltoir);
    const auto count = static_cast<int>(flags.size());
    const CompilerUse use;
    const auto program = create();
    {
      const std::scoped_lock lock(mutex_);
      latest_ = program;
    }
    // The compiler trusts its input. libdevice comes later, as it would take long to verify.
    CUSPID_NVVM(nvvmVerifyProgram, program.get(), count, c_strings(flags).data());
    if (options.use_libdevice) {
      const std::string libdevice = os::read_file(libdevice_path());
      CUSPID_NVVM(nvvmLazyAddModuleToProgram, program.get(), libdevice.data(), libdevice.size(), "libdevice");
    }
    CUSPID_NVVM(nvvmCompileProgram, program.get(), count, c_strings(flags).data());
    if (request.log != nullptr) *request.log = program_log(program.get());
    auto image = read_output(program.get(), nvvmGetCompiledResultSize_entry, nvvmGetCompiledResult_entry);
    return ObjectCode::from_image(request.target, std::move(image).value(), {.name = options.name});
  }

 private:
  [[nodiscard]] std::shared_ptr<_nvvmProgram> create() const {
    nvvmProgram handle = nullptr;
    detail::check(nvvmCreateProgram_entry(&handle), nullptr);
    const std::shared_ptr<_nvvmProgram> program(handle, [](nvvmProgram done) {
      const CompilerUse use;
      nvvmDestroyProgram_entry(&done);
    });
    CUSPID_NVVM(nvvmAddModuleToProgram, handle, source.data(), source.size(), options.name.c_str());
    for (const auto& [name, module] : options.extra_sources) {
      CUSPID_NVVM(nvvmAddModuleToProgram, handle, module.data(), module.size(), name.c_str());
    }
    return program;
  }

  mutable std::mutex mutex_;
  std::shared_ptr<_nvvmProgram> latest_;
};

}  // namespace

std::shared_ptr<ProgramState> make_nvvm_program(std::string_view source, ProgramOptions options) {
  require_nvidia_compilers("compiling NVVM IR");
  static_cast<void>(options.nvvm_flags());
  if (const std::string ignored = options_set(options, options_for_nvvm); !ignored.empty()) {
    native::warn(native::Warning::user, "these options are ignored for NVVM IR: " + ignored);
  }
  for (auto& [name, module] : options.extra_sources) module = clean_module(module, name);
  std::string main = clean_module(source, options.name);
  return std::make_shared<NvvmProgram>(std::move(main), std::move(options));
}

}  // namespace detail

std::vector<std::string> ProgramOptions::nvvm_flags(bool for_ltoir) const {
  const std::string lacking =
      detail::options_set(*this, concat(detail::options_for_nvvm, detail::options_ignored_by_nvvm));
  if (!lacking.empty()) {
    throw Error(
        CUDA_ERROR_NOT_SUPPORTED,
        "CUDA_ERROR_NOT_SUPPORTED: The following options are not supported by NVVM backend: " + lacking);
  }
  const std::string target = resolved_arch();
  detail::Flags flags;
  flags.add("-arch", target.starts_with("sm_") ? "compute_" + target.substr(3) : target);
  flags.add("-g", debug);
  flags.add("-numba-debug", numba_debug);
  if (device_code_optimize) flags.add("-opt", *device_code_optimize ? 3 : 0);
  for (const auto& [flag, value] :
       {std::pair("-ftz", ftz), {"-prec-sqrt", prec_sqrt}, {"-prec-div", prec_div}, {"-fma", fma}}) {
    if (value) flags.add(flag, *value ? 1 : 0);
  }
  flags.add("-gen-lto", for_ltoir);
  return std::move(flags.list);
}

}  // namespace cuspid
