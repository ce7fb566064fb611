#pragma once

#include <string>

#include "os/scratch_folder.hpp"
#include "os/subprocess.hpp"

namespace cuspid::cpu {

/// The program that CUSPID_CPU_COMPILER names, or else `c++`.
class HostCompiler {
 public:
  /// Throws BuildError if it cannot be started.
  static const HostCompiler& get();

  /// The first line of its `--version`.
  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] bool is_clang() const { return version_.find("clang") != std::string::npos; }

  /// It adds the program and the settings to `command`.
  [[nodiscard]] os::CommandOutcome run(os::Command command, const os::ScratchFolder& workspace) const;

 private:
  HostCompiler();

  std::string program_;
  std::string version_;
};

}  // namespace cuspid::cpu
