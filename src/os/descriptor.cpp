#include "os/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "cuspid/native/system_calls.hpp"

namespace cuspid::os {

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

int duplicate_descriptor(int number) {
  const int copy = fcntl(number, F_DUPFD_CLOEXEC, 0);
  if (copy < 0)
    throw std::system_error(errno, std::generic_category(), "file descriptor " + std::to_string(number));
  return copy;
}

}  // namespace cuspid::os
