#include "loader/nvrtc.hpp"

#include "cuspid/error.hpp"
#include "cuspid/native/library_search.hpp"
#include "cuspid/native/symbols.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/version.hpp"
#include "loader/backend.hpp"
#include "loader/compiler_io.hpp"
#include "os/files.hpp"
#include "os/shared_library.hpp"

namespace cuspid {

void* native::nvrtc_symbol(const char* name) {
  static void* const library =
      backend() == Backend::cpu ? detail::cpu_library() : load_library("nvrtc").handle;
  return os::find_symbol(library, name);
}

Version nvrtc_version() {
  Version version;
  CUSPID_NVRTC(nvrtcVersion, &version.major, &version.minor);
  return version;
}

void* detail::lookup_nvrtc_entry(const char* name, int version) {
  void* address = native::nvrtc_symbol(name);
  if (address == nullptr) {
    fail<FunctionNotFound>(name, " is not found: it needs NVRTC ", version / 1000, '.', version % 1000 / 10,
                           " or later");
  }
  return address;
}

void detail::throw_nvrtc_error(nvrtcResult code, std::string_view what) {
  throw CompileError(code, concat(code, ": ", CUSPID_NVRTC_STATUS(nvrtcGetErrorString, code), ": ", what));
}

std::string detail::kernel_declarations(nvrtcProgram program) {
  if (native::backend() == native::Backend::cpu) {  // It makes no PTX, and gives the declarations alone.
    return reinterpret_cast<const char* (*)(nvrtcProgram)>(native::nvrtc_symbol("cuspidCpuDeclarations"))(
        program);
  }
  return read_output(program, nvrtcGetPTXSize_entry, nvrtcGetPTX_entry).value_or("");
}

std::string detail::nvrtc_identity() {
  const bool is_cpu = native::backend() == native::Backend::cpu;
  // Patch releases share a version. The stamp is taken once, as the loaded file stays when it is replaced.
  static const auto& library =
      *new std::string(nvrtc_version().str() + os::file_stamp(is_cpu ? os::library_path(cpu_library())
                                                                     : native::load_library("nvrtc").path));
  if (!is_cpu) return library;
  return library + reinterpret_cast<const char* (*)()>(native::nvrtc_symbol("cuspidCpuCompilerIdentity"))();
}

}  // namespace cuspid
