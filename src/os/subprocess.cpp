#include "os/subprocess.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <system_error>

#include "os/descriptor.hpp"

namespace cuspid::os {
namespace {

constexpr int poll_milliseconds = 20;

struct Pipe {
  std::optional<Descriptor> reading, writing;

  Pipe() {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
    reading.emplace(ends[0]);
    writing.emplace(ends[1]);
  }
};

std::vector<std::string> environment_with(const std::vector<std::string>& settings) {
  std::vector<std::string> entries;
  std::ranges::copy_if(settings, std::back_inserter(entries),
                       [](const std::string& setting) { return !setting.ends_with('='); });
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('=') + 1);
    if (std::ranges::none_of(settings, [&](const std::string& setting) { return setting.starts_with(name); }))
      entries.emplace_back(text);
  }
  return entries;
}

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

/// A program in a process group of its own, with whatever it starts.
class Child {
 public:
  explicit Child(const Command& command) : most_output_bytes_(command.most_output_bytes) {
    const std::vector<std::string> environment = environment_with(command.settings);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, lifeline_.reading->get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output_.writing->get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t reset;  // A compiler that inherits an ignored SIGCHLD cannot wait for its own parts.
    sigemptyset(&reset);
    sigaddset(&reset, SIGCHLD);
    posix_spawnattr_setsigdefault(&attributes, &reset);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    const int error =
        posix_spawnp(&id_, command.arguments.front().c_str(), &files, &attributes,
                     null_terminated(command.arguments).data(), null_terminated(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) throw std::system_error(error, std::generic_category());
    output_.writing.reset();

    // When the other end of its input closes, as it does if this process dies, the kernel kills the group.
    const int input = lifeline_.reading->get();
    fcntl(input, F_SETOWN, -id_);
    fcntl(input, F_SETSIG, SIGKILL);
    fcntl(input, F_SETFL, O_ASYNC | O_NONBLOCK);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (status_) return;
    kill(-id_, SIGKILL);
    reap(0);
    // The output closes when the last of the group is gone, and can no longer make files.
    for (int round = 0; round < 25 && read_some();) ++round;
  }

  /// Waits briefly for output. False at its end.
  bool read_some() noexcept {
    pollfd wanted{output_.reading->get(), POLLIN, 0};
    if (poll(&wanted, 1, poll_milliseconds) <= 0) {
      // A fork by another thread can keep the pipe open after the program has ended.
      return !reap(WNOHANG) || poll(&wanted, 1, 0) > 0;
    }
    std::array<char, 4096> bytes;
    const ssize_t count = read(wanted.fd, bytes.data(), bytes.size());
    if (count > 0 && text_.size() <= most_output_bytes_) text_.append(bytes.data(), count);
    return count > 0 || (count < 0 && errno == EINTR);
  }

  CommandOutcome finish(const std::string& name) {
    reap(0);
    if (text_.size() > most_output_bytes_) {
      text_.resize(text_.rfind('\n', most_output_bytes_) + 1);
      text_ += "(The rest of the output is left out.)\n";
    }
    if (WIFSIGNALED(*status_))
      text_ += name + " was ended by signal " + std::to_string(WTERMSIG(*status_)) + '\n';
    return {*status_ == 0, std::move(text_)};
  }

 private:
  /// Whether the program has ended.
  bool reap(int flags) noexcept {
    while (!status_) {
      int status = 0;
      const pid_t ended = waitpid(id_, &status, flags);
      if (ended == 0) return false;
      if (ended > 0 || errno != EINTR) status_ = status;
    }
    return true;
  }

  std::size_t most_output_bytes_;
  Pipe lifeline_;
  Pipe output_;
  pid_t id_ = 0;
  std::optional<int> status_;
  std::string text_;
};

}  // namespace

CommandOutcome run(const Command& command) {
  Child child(command);
  while (child.read_some()) {
    if (command.poll) command.poll();
  }
  return child.finish(command.arguments.front());
}

}  // namespace cuspid::os
