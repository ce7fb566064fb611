#include "compiler/host_compiler.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "compiler/build_error.hpp"
#include "execution/text.hpp"

namespace cuspid::cpu {
namespace {

/// Ours, less what would change the result or the wording of diagnostics.
std::vector<std::string> compiler_environment(const Workspace& workspace) {
  static constexpr std::string_view dropped[] = {
      "LC_ALL=", "TMPDIR=", "CPATH=", "CPLUS_INCLUDE_PATH=", "LD_PRELOAD="};
  std::vector<std::string> entries{"LC_ALL=C", "TMPDIR=" + workspace.path()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (std::ranges::none_of(dropped, [&](std::string_view name) { return text.starts_with(name); }))
      entries.emplace_back(text);
  }
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

HostCompiler::HostCompiler() {
  const char* setting = std::getenv("CUSPID_CPU_COMPILER");
  program_ = setting != nullptr && *setting != '\0' ? setting : "c++";
  const std::string output = run({"--version"}, Workspace()).output;
  version_ = output.substr(0, output.find('\n'));
}

const HostCompiler& HostCompiler::get() {
  static const HostCompiler& compiler =
      *new HostCompiler;  // Other threads may compile while the process exits.
  return compiler;
}

HostCompiler::Outcome HostCompiler::run(std::vector<std::string> arguments,
                                        const Workspace& workspace) const {
  arguments.insert(arguments.begin(), program_);
  std::vector<std::string> environment = compiler_environment(workspace);
  const std::vector<char*> argv = null_terminated(arguments);
  const std::vector<char*> envp = null_terminated(environment);
  const std::string output = workspace.path("output");

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, program_.c_str(), &files, nullptr, argv.data(), envp.data());
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw BuildError(NVRTC_ERROR_BUILTIN_OPERATION_FAILURE,
                     text_of("the CPU device cannot start the host compiler '", program_,
                             "': ", std::generic_category().message(error),
                             "; it needs GCC 12 or Clang 14 or later, as c++ or as CUSPID_CPU_COMPILER"));
  }

  int status = 0;  // Stays 0 if the program ignores SIGCHLD; a failure then shows as a missing file.
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  const std::string ending =
      WIFSIGNALED(status) ? text_of(program_, " was ended by signal ", WTERMSIG(status), '\n') : "";
  return {status == 0, workspace.read("output") + ending};
}

}  // namespace cuspid::cpu
