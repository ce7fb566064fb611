#include "loader/nvjitlink.hpp"

#include <array>

#include "cuspid/native/library_search.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/toolchain.hpp"
#include "cuspid/toolchain_error.hpp"
#include "loader/compiler_io.hpp"
#include "os/shared_library.hpp"

namespace cuspid {
namespace {

// nvJitLink has no function that names its statuses.
constexpr std::array link_failures{"UNRECOGNIZED_OPTION", "MISSING_ARCH",         "INVALID_INPUT",
                                   "PTX_COMPILE",         "NVVM_COMPILE",         "INTERNAL",
                                   "THREADPOOL",          "UNRECOGNIZED_INPUT",   "FINALIZE",
                                   "NULL_INPUT",          "INCOMPATIBLE_OPTIONS", "INCORRECT_INPUT_TYPE",
                                   "ARCH_MISMATCH",       "OUTDATED_LIBRARY",     "MISSING_FATBIN",
                                   "UNRECOGNIZED_ARCH",   "UNSUPPORTED_ARCH",     "LTO_NOT_ENABLED"};
static_assert(link_failures.size() == NVJITLINK_ERROR_LTO_NOT_ENABLED);

}  // namespace

void* detail::lookup_nvjitlink_entry(const char* name, int /*version*/) {
  const auto& library = native::load_library("nvJitLink");
  void* address = os::find_symbol(library.handle, name);
  if (address == nullptr) {
    fail<FunctionNotFound>(name, " is not found in ", library.path.string(),
                           "; cuspid needs nvJitLink 12.3 or later");
  }
  return address;
}

std::string detail::error_log(nvJitLinkHandle link) {
  return read_output(link, nvJitLinkGetErrorLogSize_entry, nvJitLinkGetErrorLog_entry).value_or("").c_str();
}

std::string detail::info_log(nvJitLinkHandle link) {
  return read_output(link, nvJitLinkGetInfoLogSize_entry, nvJitLinkGetInfoLog_entry).value_or("").c_str();
}

void detail::check(nvJitLinkResult code, nvJitLinkHandle link) {
  if (code == NVJITLINK_SUCCESS) return;
  const std::size_t index = static_cast<std::size_t>(code) - 1;
  const std::string log = link != nullptr ? "\nnvJitLink error log: " + error_log(link) : "";
  throw LinkError(code, concat("ERROR_", index < link_failures.size() ? link_failures[index] : "UNKNOWN",
                               " (", code, ')', log));
}

Version nvjitlink_version() {
  unsigned major = 0;
  unsigned minor = 0;
  detail::check(detail::nvJitLinkVersion_entry(&major, &minor), nullptr);
  return {static_cast<int>(major), static_cast<int>(minor)};
}

}  // namespace cuspid
