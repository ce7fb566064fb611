#pragma once

#include <string>
#include <vector>

#include "compiler/host_compiler.hpp"
#include "compiler/options.hpp"
#include "compiler/rewriter.hpp"

namespace cuspid::cpu {

/// For the host compiler.
using Flags = std::vector<std::string>;

inline Flags operator+(Flags flags, const Flags& more) {
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

/// The CUDA release whose NVRTC this compiler stands in for, such as 13000: always the driver's.
int compiler_version() noexcept;

/// Whether code is compiled with the checks that CUSPID_CPU_CHECKS=0 turns off.
bool compiles_checks() noexcept;

Flags language_flags(const BuildOptions& options, const HostCompiler& compiler);
Flags preprocessor_flags(const BuildOptions& options, const std::string& program_name);
Flags code_flags(const BuildOptions& options, const HostCompiler& compiler, const Rewritten& source);

/// To follow those, for what conversion_warnings reads.
Flags conversion_warning_flags(const HostCompiler& compiler);

/// To follow those, for the second compile that cuspid/casts.h describes.
Flags careful_cast_flags(const BuildOptions& options, const HostCompiler& compiler);

}  // namespace cuspid::cpu
