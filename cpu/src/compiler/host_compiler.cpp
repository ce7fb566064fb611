#include "compiler/host_compiler.hpp"

#include <cstdlib>
#include <system_error>

#include "common/text.hpp"
#include "compiler/build_error.hpp"

namespace cuspid::cpu {

HostCompiler::HostCompiler() {
  const char* setting = std::getenv("CUSPID_CPU_COMPILER");
  program_ = setting != nullptr && *setting != '\0' ? setting : "c++";
  const std::string output = run({.arguments = {"--version"}}, os::ScratchFolder()).output;
  version_ = output.substr(0, output.find('\n'));
}

const HostCompiler& HostCompiler::get() {
  static const HostCompiler& compiler =
      *new HostCompiler;  // Other threads may compile while the process exits.
  return compiler;
}

os::CommandOutcome HostCompiler::run(os::Command command, const os::ScratchFolder& workspace) const {
  command.arguments.insert(command.arguments.begin(), program_);
  // The user's settings would change the result, or the wording of diagnostics.
  command.settings = {"LC_ALL=C", "TMPDIR=" + workspace.path(),
                      "CPATH=", "CPLUS_INCLUDE_PATH=", "LD_PRELOAD="};
  try {
    return os::run(command);
  } catch (const std::system_error& error) {
    throw BuildError(
        NVRTC_ERROR_BUILTIN_OPERATION_FAILURE,
        text_of("the CPU device cannot start the host compiler '", program_, "': ", error.code().message(),
                "; it needs GCC 12 or Clang 14 or later, as c++ or as CUSPID_CPU_COMPILER"));
  }
}

}  // namespace cuspid::cpu
