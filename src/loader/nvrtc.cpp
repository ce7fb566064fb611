#include "loader/nvrtc.hpp"

#include "cuspid/error.hpp"
#include "cuspid/native/library_search.hpp"
#include "cuspid/native/symbols.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/version.hpp"
#include "loader/backend.hpp"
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
  std::size_t size = 0;
  CUSPID_NVRTC(nvrtcGetPTXSize, program, &size);
  std::string ptx(size, '\0');
  if (size > 0) CUSPID_NVRTC(nvrtcGetPTX, program, ptx.data());
  return ptx;
}

}  // namespace cuspid
