#include "os/process.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <sstream>
#include <system_error>

namespace cuspid::os {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

void append_environment(std::string& text, std::initializer_list<std::string_view> prefixes) {
  // One pass costs less than a getenv for each, and the first letter rules out nearly every entry.
  const auto bit = [](char letter) { return std::uint64_t{1} << (letter & 63); };
  std::uint64_t initials = 0;
  for (const std::string_view prefix : prefixes) initials |= bit(prefix[0]);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if ((initials & bit(**entry)) == 0) continue;
    for (const std::string_view prefix : prefixes) {
      std::size_t same = 0;
      while (same < prefix.size() && (*entry)[same] == prefix[same]) ++same;
      if (same == prefix.size()) text.append(*entry) += '\0';
    }
  }
}

int process_id() noexcept { return getpid(); }

std::string find_program(const std::string& name) {
  std::istringstream folders(name.find('/') == std::string::npos ? environment("PATH").value_or("") : "");
  for (std::string path; std::getline(folders, path, ':');) {
    if (access(path.append(path.empty() ? "./" : "/").append(name).c_str(), X_OK) == 0) return path;
  }
  return name;
}

std::string boot_identity() {
  std::string identity;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> identity;
  return identity;
}

bool is_main_thread() noexcept { return syscall(SYS_gettid) == getpid(); }

Thread::Thread(std::function<void()> body, std::size_t stack_bytes) {
  using Body = std::function<void()>;
  auto owned = std::make_unique<Body>(std::move(body));
  const auto run = [](void* given) -> void* {
    (*std::unique_ptr<Body>(static_cast<Body*>(given)))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  if (pthread_t id{}; pthread_create(&id, &attributes, run, owned.get()) == 0) {
    id_ = id;
    std::ignore = owned.release();
  }
  pthread_attr_destroy(&attributes);
}

Thread::~Thread() {
  if (id_) pthread_detach(*id_);
}

void Thread::join() noexcept {
  if (id_) pthread_join(*id_, nullptr);
  id_.reset();
}

void skip_exit_handlers() noexcept {
  const auto end = [](int status, void*) {
    std::fflush(nullptr);
    _exit(status);
  };
  on_exit(end, nullptr);
}

void on_fork_in_child(void (*handler)()) {
  if (const int error = pthread_atfork(nullptr, nullptr, handler)) {
    throw std::system_error(error, std::generic_category(), "pthread_atfork");
  }
}

}  // namespace cuspid::os
