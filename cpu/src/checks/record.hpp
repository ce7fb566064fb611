#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace cuspid::cpu {

enum class AccessKind : unsigned {
  plain,
  repeated,     ///< A plain write of the value that another thread has stored too.
  blind_write,  ///< A volatile one by a block that has not looked at the memory.
  volatile_access,
  atomic,
  block_atomic,  ///< Atomic only for the threads of one block.
  link = 7,      ///< No access, but the address of more records; see RecordLists.
};

/// Marked accesses may meet without a race.
constexpr bool is_marked(AccessKind kind) { return kind >= AccessKind::blind_write; }
constexpr bool is_volatile(AccessKind kind) { return is_marked(kind) && kind < AccessKind::atomic; }

/// An access in one word: from the top its block, clock, thread, site and kind. 0 stands for none.
using Record = std::uint64_t;

/// A place in a module's code, as a quarter of the offset at which a call returns.
using Site = unsigned;

/// How one launch shares out the bits of a Record. The clock gets what the others leave.
class RecordFormat {
 public:
  RecordFormat(Site last_site, unsigned threads, std::uint64_t blocks)
      : rank_shift_(site_shift + width(last_site)),
        clock_shift_(rank_shift_ + width(threads - 1)),
        block_shift_(std::clamp(64 - width(blocks), clock_shift_, clock_shift_ + 31)) {}

  [[nodiscard]] Record origin(std::uint64_t block, unsigned clock, unsigned rank) const {
    return block << block_shift_ | Record{clock} << clock_shift_ | Record{rank} << rank_shift_;
  }
  static Record detail(Site site, AccessKind kind) {
    return Record{site} << site_shift | static_cast<unsigned>(kind);
  }

  [[nodiscard]] std::uint64_t block(Record record) const { return record >> block_shift_; }
  [[nodiscard]] unsigned clock(Record record) const { return field(record, clock_shift_, block_shift_); }
  [[nodiscard]] unsigned rank(Record record) const { return field(record, rank_shift_, clock_shift_); }
  [[nodiscard]] Site site(Record record) const { return field(record, site_shift, rank_shift_); }
  static AccessKind kind(Record record) { return AccessKind{field(record, 0, site_shift)}; }

  /// The bits in which the records of two threads differ.
  [[nodiscard]] Record thread_bits() const { return ~origin(0, last_clock(), 0) & ~Record{0} << rank_shift_; }
  /// A clock stops here, and from then on tells nothing about order.
  [[nodiscard]] unsigned last_clock() const { return clock(~Record{0}); }

 private:
  static constexpr unsigned site_shift = 3;

  static unsigned width(std::uint64_t value) { return static_cast<unsigned>(std::bit_width(value)); }
  static unsigned field(Record record, unsigned from, unsigned to) {
    return static_cast<unsigned>((record & ((Record{1} << to) - 1)) >> from);
  }

  unsigned rank_shift_, clock_shift_, block_shift_;
};

}  // namespace cuspid::cpu
