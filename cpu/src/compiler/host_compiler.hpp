#pragma once

#include <string>
#include <vector>

#include "compiler/workspace.hpp"

namespace cuspid::cpu {

/// The program that CUSPID_CPU_COMPILER names, or else `c++`.
class HostCompiler {
 public:
  struct Outcome {
    bool succeeded;
    std::string output;
  };

  /// Throws BuildError if it cannot be started.
  static const HostCompiler& get();

  /// The first line of its `--version`.
  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] bool is_clang() const { return version_.find("clang") != std::string::npos; }

  [[nodiscard]] Outcome run(std::vector<std::string> arguments, const Workspace& workspace) const;

 private:
  HostCompiler();

  std::string program_;
  std::string version_;
};

}  // namespace cuspid::cpu
