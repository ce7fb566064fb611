#include "loader/nvvm.hpp"

#include "cuspid/native/library_search.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/toolchain.hpp"
#include "cuspid/toolchain_error.hpp"
#include "loader/compiler_io.hpp"
#include "os/shared_library.hpp"

namespace cuspid {

void* detail::lookup_nvvm_entry(const char* name, int /*version*/) {
  const auto& library = native::load_library("nvvm");
  void* address = os::find_symbol(library.handle, name);
  if (address == nullptr) fail<FunctionNotFound>(name, " is not found in ", library.path.string());
  return address;
}

std::string detail::program_log(nvvmProgram program) {
  return read_output(program, nvvmGetProgramLogSize_entry, nvvmGetProgramLog_entry).value_or("").c_str();
}

void detail::check(nvvmResult code, nvvmProgram program) {
  if (code == NVVM_SUCCESS) return;
  std::string_view status = nvvmGetErrorString_entry(code);
  if (status.starts_with("NVVM_")) status.remove_prefix(5);
  const std::string log = program != nullptr ? "\nNVVM program log: " + program_log(program) : "";
  throw NvvmError(code, concat(status, " (", code, ')', log));
}

Version nvvm_ir_version() {
  Version ir;
  Version debug;
  detail::check(detail::nvvmIRVersion_entry(&ir.major, &ir.minor, &debug.major, &debug.minor), nullptr);
  return ir;
}

}  // namespace cuspid
