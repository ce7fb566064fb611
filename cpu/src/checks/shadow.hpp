#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "checks/record.hpp"

namespace cuspid::cpu {

/// Zeroed memory for shadows. It comes from a pool, since new pages would cost more than the checks do.
class ShadowArena {
 public:
  ShadowArena() = default;
  ShadowArena(const ShadowArena&) = delete;
  ShadowArena& operator=(const ShadowArena&) = delete;
  ~ShadowArena();

  void* take(std::size_t size);

  /// Gives the system back what the pool may have held for `size` bytes of memory that are now gone.
  static void trim_for(std::size_t size) noexcept;

 private:
  std::vector<std::byte*> slabs_;
  std::size_t left_ = 0;
};

/// What is remembered of each piece of memory.
enum class Plane : unsigned {
  write,         ///< The latest plain one.
  marked_write,  ///< The latest atomic or volatile one since.
  read,          ///< The latest since the plain write.
  other_reads,   ///< A list of those that the latest read does not follow.
  other_writes,  ///< Likewise for the latest write, be it marked or repeated.
};

inline constexpr unsigned plane_count = 5;

using Cell = std::atomic<Record>;

/// The records of 1 KiB, one in each plane for every `1 << shift` bytes. A plane is made when first needed.
struct ShadowPage {
  static constexpr std::size_t size = 1024;
  static constexpr unsigned coarsest = 4;

  [[nodiscard]] std::size_t cell_count() const { return size >> shift; }
  [[nodiscard]] Cell* find(Plane plane) const {
    return planes[static_cast<unsigned>(plane)].load(std::memory_order_acquire);
  }
  [[nodiscard]] Record get(Plane plane, std::size_t index) const {
    const Cell* cells = find(plane);
    return cells != nullptr ? cells[index].load(std::memory_order_acquire) : 0;
  }
  void set(Plane plane, std::size_t index, Record record, ShadowArena& arena) {
    Cell* cells = find(plane);
    (cells != nullptr ? cells : add(plane, arena))[index].store(record, std::memory_order_release);
  }
  // NOLINTNEXTLINE(readability-make-member-function-const)
  void clear(Plane plane, std::size_t index) {
    if (Cell* cells = find(plane)) cells[index].store(0, std::memory_order_relaxed);
  }
  Cell* add(Plane plane, ShadowArena& arena);

  unsigned shift;
  std::array<std::atomic<Cell*>, plane_count> planes;
};

/// The accesses of one launch to one stretch of memory. Cores share it without a lock: a record that is lost
/// when two meet in one instant can hide a race, but never invent one.
class Shadow {
 public:
  Shadow(std::uintptr_t begin, std::size_t size);

  [[nodiscard]] ShadowPage* find(std::uintptr_t address) const {
    return slot(address).load(std::memory_order_acquire);
  }
  /// The page of `address`, with cells of at most `1 << shift` bytes.
  ShadowPage& page(std::uintptr_t address, unsigned shift, ShadowArena& arena);
  /// Drops the records of a range that starts and ends on multiples of 16 bytes, or with the stretch.
  void forget(std::uintptr_t begin, std::size_t size);

 private:
  using Slot = std::atomic<ShadowPage*>;

  [[nodiscard]] Slot& slot(std::uintptr_t address) const {
    return slots_.get()[address / ShadowPage::size - first_page_];
  }

  std::uintptr_t first_page_;
  std::unique_ptr<Slot, decltype(&std::free)> slots_;
};

}  // namespace cuspid::cpu
