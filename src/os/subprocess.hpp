#pragma once

#include <functional>
#include <string>
#include <vector>

namespace cuspid::os {

struct Command {
  std::vector<std::string> arguments;  ///< The first is the program, which is sought in PATH.
  /// "NAME=value" sets a variable of its environment, and "NAME=" removes one.
  std::vector<std::string> settings = {};
  /// Called every few milliseconds. It throws to end the program.
  std::function<void()> poll = {};
  std::size_t most_output_bytes = 64 << 10;  ///< Past these, a last line says that the rest is left out.
};

struct CommandOutcome {
  bool succeeded;      ///< Always, if this process ignores SIGCHLD; a failure then shows as a missing file.
  std::string output;  ///< Of stdout and stderr.
};

/// Runs a program without a shell. It and all that it starts end with this call, or with this process however
/// that ends. Throws std::system_error if it cannot be started.
CommandOutcome run(const Command& command);

}  // namespace cuspid::os
