#include "loader/backend.hpp"

#include "cuspid/error.hpp"
#include "cuspid/native/host_runtime.hpp"
#include "cuspid/native/symbols.hpp"
#include "cuspid/native/text.hpp"
#include "os/process.hpp"
#include "os/shared_library.hpp"

namespace cuspid {

native::HostRuntime& native::host_runtime() noexcept {
  static constinit HostRuntime runtime;
  return runtime;
}

native::Backend native::backend() {
  static const Backend chosen = [] {
    const std::string name = os::environment("CUSPID_DEVICE").value_or("gpu");
    if (name != "gpu" && name != "cpu") {
      fail<std::invalid_argument>("CUSPID_DEVICE is '", name, "', but must be 'gpu' or 'cpu'");
    }
    return name == "cpu" ? Backend::cpu : Backend::gpu;
  }();
  return chosen;
}

void* detail::cpu_library() {
  static void* const library = [] {
    std::string error;
    // Local, so that its entry points never stand in for NVIDIA's in another library.
    void* opened =
        os::open_library(os::own_library_directory() / "libcuspid_cpu.so", os::SymbolScope::local, error);
    if (opened == nullptr) fail<LibraryNotFound>("the CPU device cannot be loaded: ", error);
    return opened;
  }();
  return library;
}

void detail::mark_unset_on_cpu(void* data, std::size_t size, CUstream stream) {
  reinterpret_cast<void (*)(void*, std::size_t, CUstream)>(
      os::find_symbol(cpu_library(), "cuspidCpuMarkUnset"))(data, size, stream);
}

std::string detail::backend_error_detail(CUresult code) {
  if (native::backend() != native::Backend::cpu) return {};
  const auto get =
      reinterpret_cast<const char* (*)(CUresult)>(os::find_symbol(cpu_library(), "cuspidCpuErrorDetail"));
  return get(code);
}

}  // namespace cuspid
