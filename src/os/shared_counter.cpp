#include "os/shared_counter.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace cuspid::os {

SharedCounter::SharedCounter(const std::filesystem::path& path)
    : file_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)) {
  // The holder may be stopped in a debugger, so the wait is bounded.
  for (int tries = 0; tries < 2000 && flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       ++tries) {
    usleep(500);
  }
}

// Closing would not unlock while a forked child has the descriptor too.
SharedCounter::~SharedCounter() { flock(file_.get(), LOCK_UN); }

// The value is followed by its complement, which tells it from a zeroed file.
std::optional<std::uint64_t> SharedCounter::read() const {
  std::uint64_t words[2] = {};
  if (pread(file_.get(), words, sizeof words, 0) != sizeof words || words[0] != ~words[1])
    return std::nullopt;
  return words[0];
}

void SharedCounter::write(std::uint64_t value) const {
  const std::uint64_t words[2] = {value, ~value};
  [[maybe_unused]] const auto written = pwrite(file_.get(), words, sizeof words, 0);
}

}  // namespace cuspid::os
