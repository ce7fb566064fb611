#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <new>

namespace cuspid::cpu {

/// Memory with a stretch on either side that faults. Pages are only taken when they are touched.
class GuardedRegion {
 public:
  static constexpr std::size_t guard_size = 256 * 1024;

  /// `size` is a multiple of the page size.
  explicit GuardedRegion(std::size_t size)
      : size_(size),
        mapping_(
            mmap(nullptr, mapped_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    if (mprotect(begin(), size, PROT_READ | PROT_WRITE) != 0) {
      munmap(mapping_, mapped_size());
      throw std::bad_alloc();
    }
  }
  GuardedRegion(const GuardedRegion&) = delete;
  GuardedRegion& operator=(const GuardedRegion&) = delete;
  ~GuardedRegion() { munmap(mapping_, mapped_size()); }

  [[nodiscard]] std::byte* begin() const { return static_cast<std::byte*>(mapping_) + guard_size; }
  [[nodiscard]] std::byte* end() const { return begin() + size_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] bool is_just_before(const void* address) const { return guard_holds(mapping_, address); }
  [[nodiscard]] bool is_just_after(const void* address) const { return guard_holds(end(), address); }

 private:
  [[nodiscard]] std::size_t mapped_size() const { return size_ + 2 * guard_size; }

  static bool guard_holds(const void* guard, const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(guard) < guard_size;
  }

  std::size_t size_;
  void* mapping_;
};

}  // namespace cuspid::cpu
