#pragma once

#include <nvvm.h>

#include <string>

#include "loader/entry.hpp"

namespace cuspid::detail {

void* lookup_nvvm_entry(const char* name, int version);

/// Throws an NvvmError unless `code` is success. `program`, if given, adds its log.
void check(nvvmResult code, nvvmProgram program);

#define CUSPID_NVVM_ENTRY(name) \
  inline constinit Entry<decltype(&::name)> name##_entry{&lookup_nvvm_entry, #name, 0}

CUSPID_NVVM_ENTRY(nvvmAddModuleToProgram);
CUSPID_NVVM_ENTRY(nvvmCompileProgram);
CUSPID_NVVM_ENTRY(nvvmCreateProgram);
CUSPID_NVVM_ENTRY(nvvmDestroyProgram);
CUSPID_NVVM_ENTRY(nvvmGetCompiledResult);
CUSPID_NVVM_ENTRY(nvvmGetCompiledResultSize);
CUSPID_NVVM_ENTRY(nvvmGetErrorString);
CUSPID_NVVM_ENTRY(nvvmGetProgramLog);
CUSPID_NVVM_ENTRY(nvvmGetProgramLogSize);
CUSPID_NVVM_ENTRY(nvvmIRVersion);
CUSPID_NVVM_ENTRY(nvvmLazyAddModuleToProgram);
CUSPID_NVVM_ENTRY(nvvmVerifyProgram);

std::string program_log(nvvmProgram program);

}  // namespace cuspid::detail

/// Calls a function whose first parameter is the program, and throws on failure.
#define CUSPID_NVVM(name, program, ...) \
  ::cuspid::detail::check(::cuspid::detail::name##_entry(program, __VA_ARGS__), program)
