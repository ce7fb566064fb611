#include "os/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

namespace cuspid::os {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

int process_id() noexcept { return getpid(); }

void on_fork_in_child(void (*handler)()) {
  if (const int error = pthread_atfork(nullptr, nullptr, handler)) {
    throw std::system_error(error, std::generic_category(), "pthread_atfork");
  }
}

}  // namespace cuspid::os
