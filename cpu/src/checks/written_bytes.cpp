#include "checks/written_bytes.hpp"

#include <algorithm>
#include <cstring>
#include <new>

namespace cuspid::cpu {

void WrittenBytes::mark(std::size_t offset, std::size_t count) {
  if (offset + count <= prefix_) return;
  if (flags_ || offset > prefix_) std::memset(flags() + offset, 1, count);
  if (offset <= prefix_) prefix_ = offset + count;
}

void WrittenBytes::unmark(std::size_t offset, std::size_t count) {
  std::memset(flags() + offset, 0, count);
  prefix_ = std::min(prefix_, offset);
}

void WrittenBytes::copy(std::size_t offset, WrittenBytes& source, std::size_t source_offset,
                        std::size_t count) {
  if (source_offset + count <= source.prefix_) return mark(offset, count);
  std::memmove(flags() + offset, source.flags() + source_offset, count);
  prefix_ = std::min(prefix_, offset);
}

std::uint8_t* WrittenBytes::flags() {
  if (flags_) return flags_.get();
  flags_.reset(static_cast<std::uint8_t*>(std::calloc(size_, 1)));
  if (!flags_) throw std::bad_alloc();
  std::memset(flags_.get(), 1, prefix_);
  return flags_.get();
}

}  // namespace cuspid::cpu
