#include "system/nvml.hpp"

#include <atomic>

#include "cuspid/error.hpp"
#include "cuspid/native/library_search.hpp"
#include "os/process.hpp"
#include "os/shared_library.hpp"

namespace cuspid::system {
namespace {

constinit std::atomic<bool> is_started = false;

void* nvml_symbol(const char* name) {
  static void* const library = [] {
    void* handle = native::load_library("nvml").handle;
    os::on_fork_in_child([] {
      is_started = false;
      detail::EntryBase::forget_all();
    });
    return handle;
  }();
  void* address = os::find_symbol(library, name);
  if (address == nullptr)
    fail<FunctionNotFound>(name, " is not found in this driver's NVML; it needs a newer driver");
  return address;
}

}  // namespace

void* nvml::lookup_entry(const char* name, int /*version*/) {
  if (!is_started) {  // NVML counts its starts, so two threads may both do it.
    check(reinterpret_cast<decltype(&nvmlInit_v2)>(nvml_symbol("nvmlInit_v2"))());
    is_started = true;
  }
  return nvml_symbol(name);
}

void nvml::throw_error(nvmlReturn_t status) {
  throw NvmlError(status,
                  reinterpret_cast<decltype(&nvmlErrorString)>(nvml_symbol("nvmlErrorString"))(status));
}

static_assert(NvmlError::not_supported == NVML_ERROR_NOT_SUPPORTED &&
              NvmlError::timeout == NVML_ERROR_TIMEOUT);

}  // namespace cuspid::system
