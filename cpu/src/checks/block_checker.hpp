#pragma once

#include <cuspid_abi.h>

#include <array>
#include <optional>
#include <set>
#include <vector>

#include "checks/barrier_match.hpp"
#include "checks/block_memory.hpp"
#include "checks/looks.hpp"
#include "common/suspends.hpp"

namespace cuspid::cpu {

struct Finding {
  Place place;
  Fault fault;  ///< Its text follows the place.
};

/// Checks what the threads of one block after another do on a host thread. A method that returns false has
/// found a fault, and the block must end. `code` is where a call from the kernel returns to.
class BlockChecker {
 public:
  BlockChecker(LaunchChecks& launch, const BlockAddresses& addresses);

  void begin_block(std::uint64_t block);
  std::optional<Finding> end_block();
  /// The block goes on after such a read until its next barrier, as a write that comes too late makes it a
  /// race.
  [[nodiscard]] const std::optional<Finding>& unset_read() const { return unset_read_; }

  void switch_to(unsigned rank) { order_.switch_to(rank); }
  /// The running thread ends or waits.
  bool pause() {
    const bool is_fine = overwrites_.empty() || compare_overwrites_or_fail();
    worker_.storing.store(0, std::memory_order_release);
    memory_.pause();
    return is_fine;
  }

  // These come before the access. The first two become part of a frame that sanitizers leave alone.
  template <std::size_t size>
  CUSPID_SUSPENDS bool read(const void* address, const void* code) noexcept;
  template <std::size_t size>
  CUSPID_SUSPENDS bool write(const void* address, const void* code) noexcept;
  bool access(const void* address, std::size_t size, bool is_write, AccessKind kind,
              const void* code) noexcept;
  /// `from` is null for a fill. Bytes that nothing has written may be copied, and stay so.
  bool copy(void* to, const void* from, std::size_t size, const void* code) noexcept;

  bool begin_atomic(const void* address, std::size_t size, unsigned traits, const void* code) noexcept;
  bool end_atomic() noexcept;
  bool use_atomic(const void* address, const void* code) noexcept;
  [[nodiscard]] bool is_in_atomic() const { return atomic_.has_value(); }
  bool fence(bool is_for_block) noexcept;
  /// The heap has handed out this block.
  bool allocate(void* address, std::size_t size) noexcept;

  bool leave_range(unsigned parameter, const void* element, std::size_t size) noexcept;

  bool arrive_at_barrier(bool is_for_grid, unsigned number, const void* frame) noexcept;
  bool pass_barrier() noexcept;
  bool pass_warp_operation(unsigned warp, unsigned lanes, unsigned mask) noexcept;
  bool pass_grid_barrier() noexcept;

  [[nodiscard]] bool is_shared(const void* address) const { return memory_.is_shared(number_of(address)); }

 private:
  struct Access : AddressRange {
    WatchedMemory& memory;
    Site site;
    AccessKind kind;
    bool is_write;
    bool is_update = false;  ///< A volatile write of what the thread has just read.
  };

  /// A write that races with an earlier one, unless it stores the same value.
  struct Overwrite {
    Access cell;
    Record later, earlier;
    std::array<std::byte, 1 << ShadowPage::coarsest> old_bytes;
  };

  struct Atomic {
    Access access;
    unsigned traits;
    std::atomic<bool>* lock;
    std::array<std::byte, 16> old_bytes;
  };

  template <class Body>
  bool attempt(Body body) noexcept;
  [[nodiscard]] Site site_of(const void* code) const {
    return static_cast<Site>((number_of(code) - code_begin_) / 4);
  }
  template <std::size_t size>
  static ShadowPage* page_that_fits(const WatchedMemory& memory, std::uintptr_t address);

  [[nodiscard]] bool is_unset(const Access& access, bool takes_every_byte) const;
  void note_unset_read(const Access& access);
  void note_volatile(Access& access);
  void note_look(const Access& access);
  void note_pointers(const Access& access) const;
  void record(const Access& access);
  void record_read(const Access& cell, ShadowPage& page, std::size_t index);
  void record_plain_write(const Access& cell, ShadowPage& page, std::size_t index);
  void record_marked_write(const Access& cell, ShadowPage& page, std::size_t index);
  void judge_reads(const Access& cell, ShadowPage& page, std::size_t index);
  void judge_marked_writes(const Access& cell, ShadowPage& page, std::size_t index);
  void judge_repeated_writes(const Access& cell, ShadowPage& page, std::size_t index);
  void expect_same_value(const Access& cell, Record earlier);
  bool keep_other_read(ShadowPage& page, std::size_t index, Record read) noexcept;
  [[nodiscard]] bool is_lock(const Access& access) const;
  void excuse(Site read);
  void excuse_preparation(const Access& access);
  void judge(const Access& cell, Record earlier, bool earlier_wrote);
  [[noreturn]] void fail(const Race& race);
  bool compare_overwrites_or_fail() noexcept;
  void compare_overwrites();
  [[nodiscard]] Record record_of(const Access& access) const {
    return order_.origin() | RecordFormat::detail(access.site, access.kind);
  }

  LaunchChecks& launch_;
  LaunchChecks::Worker& worker_;
  const std::uintptr_t code_begin_;
  const bool has_slices_;
  const bool has_structs_;
  const int& patience_;
  ThreadOrder order_;
  BlockMemory memory_;
  RecordLists lists_;
  Looks looks_;
  BarrierMatch block_barrier_, grid_barrier_;
  std::vector<Overwrite> overwrites_;
  std::optional<Atomic> atomic_;
  std::optional<Access> unset_exchange_;  // A fault if its result is used.
  /// A block that writes through a volatile pointer and then takes a number from a counter, with no fence
  /// between, must not expect to find what other blocks wrote there.
  Site unfenced_write_ = 0, unfenced_result_ = 0;
  std::set<Site> suspected_, excused_;
  std::optional<Finding> unset_read_;
  std::optional<Fault> fault_;
};

// Most accesses repeat the size of their neighbours, and plainly follow all that came before.

template <std::size_t size>
ShadowPage* BlockChecker::page_that_fits(const WatchedMemory& memory, std::uintptr_t address) {
  ShadowPage* page = memory.shadow.find(address);
  return page != nullptr && page->shift == std::countr_zero(size) && address % size == 0 ? page : nullptr;
}

template <std::size_t size>
[[gnu::always_inline]] CUSPID_SUSPENDS inline bool BlockChecker::read(const void* address,
                                                                      const void* code) noexcept {
  const std::uintptr_t begin = number_of(address);
  const Site site = site_of(code);
  if (const Region& region = memory_.guess(site); region.holds({begin, size})) [[likely]] {
    if (region.memory == nullptr) return true;
    ShadowPage* page = page_that_fits<size>(*region.memory, begin);
    const std::size_t index = begin % ShadowPage::size / size;
    Cell* reads = page != nullptr ? page->find(Plane::read) : nullptr;
    if (reads != nullptr && region.memory->is_wholly_written<size>(begin) &&
        (size < sizeof(void*) || !has_slices_) && order_.plainly_follows(page->get(Plane::write, index)) &&
        order_.plainly_follows(page->get(Plane::marked_write, index)) &&
        page->get(Plane::other_writes, index) == 0) [[likely]] {
      const Record earlier = reads[index].load(std::memory_order_relaxed);
      reads[index].store(order_.origin() | RecordFormat::detail(site, AccessKind::plain),
                         std::memory_order_relaxed);
      return order_.plainly_follows(earlier) || keep_other_read(*page, index, earlier);
    }
  }
  return access(address, size, false, AccessKind::plain, code);
}

template <std::size_t size>
[[gnu::always_inline]] CUSPID_SUSPENDS inline bool BlockChecker::write(const void* address,
                                                                       const void* code) noexcept {
  const std::uintptr_t begin = number_of(address);
  const Site site = site_of(code);
  if (const Region& region = memory_.guess(site); region.holds({begin, size})) [[likely]] {
    if (region.memory == nullptr) return true;
    ShadowPage* page = page_that_fits<size>(*region.memory, begin);
    const std::size_t index = begin % ShadowPage::size / size;
    Cell* writes = page != nullptr ? page->find(Plane::write) : nullptr;
    if (writes != nullptr && overwrites_.empty() && page->get(Plane::marked_write, index) == 0 &&
        page->get(Plane::other_writes, index) == 0 &&
        order_.plainly_follows(writes[index].load(std::memory_order_relaxed))) [[likely]] {
      const Record read = page->get(Plane::read, index), other_read = page->get(Plane::other_reads, index);
      if (order_.plainly_follows(read) && (other_read == 0 || lists_.plainly_precede(other_read)) &&
          !is_marked(RecordFormat::kind(read))) [[likely]] {
        const Record record = order_.origin() | RecordFormat::detail(site, AccessKind::plain);
        worker_.storing.store(record, std::memory_order_release);
        writes[index].store(record, std::memory_order_release);
        if (read != 0) page->clear(Plane::read, index);
        if (other_read != 0) page->clear(Plane::other_reads, index);
        region.memory->mark_written<size>(begin);
        return true;
      }
    }
  }
  return access(address, size, true, AccessKind::plain, code);
}

}  // namespace cuspid::cpu
