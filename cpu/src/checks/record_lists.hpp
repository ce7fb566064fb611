#pragma once

#include <atomic>

#include "checks/shadow.hpp"
#include "checks/thread_order.hpp"

namespace cuspid::cpu {

/// Keeps all the accesses that a cell's latest does not follow, as any one of them may be the one that a
/// later thread has not waited for. A list is 0, a link to a record and a list, or a lone record. Links never
/// change, so cores and cells may share them.
///
/// Memory and time stay in proportion to the job, since a list that would exceed either is cut to a lone
/// record, by the farthest thread. That loses no race unless fences or parts of warps order the others.
class RecordLists {
 public:
  using Allowance = std::atomic<std::int64_t>;
  static constexpr std::int64_t links_of_a_launch = 1 << 20;

  RecordLists(const ThreadOrder& order, Allowance& spare_links, ShadowArena& arena)
      : order_(order), spare_links_(spare_links), arena_(arena) {}

  void add(ShadowPage& page, Plane plane, std::size_t index, Record record);

  /// Whether the running thread plainly follows all of a list.
  [[nodiscard]] bool plainly_precede(Record list) const;

  /// Visits the newest first, until `visit` returns true. Returns whether it did, or the list has been cut.
  template <class Visit>
  bool search(ShadowPage& page, Plane plane, std::size_t index, Visit visit) {
    Record list = page.get(plane, index);
    if (is_link(list) && steps_ < 0) page.set(plane, index, list = farthest_in(list), arena_);
    if (list == 0) return true;
    for (; is_link(list); list = link_at(list).rest) {
      --steps_;
      if (visit(link_at(list).first)) return true;
    }
    return list != 0 && (visit(list), true);
  }

  template <class Visit>
  void for_each(ShadowPage& page, Plane plane, std::size_t index, Visit visit) {
    search(page, plane, index, [&](Record record) { return visit(record), false; });
  }

 private:
  struct Link {
    Record first;
    Record rest;
  };

  static constexpr auto tag = static_cast<Record>(AccessKind::link);

  static bool is_link(Record list) { return RecordFormat::kind(list) == AccessKind::link; }
  static const Link& link_at(Record list) { return *reinterpret_cast<const Link*>(list - tag); }
  bool take_links();
  [[nodiscard]] Record farther(Record kept, Record other) const;
  [[nodiscard]] Record farthest_in(Record list) const;

  const ThreadOrder& order_;
  Allowance& spare_links_;
  ShadowArena& arena_;
  Link* free_ = nullptr;
  Link* free_end_ = nullptr;
  std::int64_t steps_ = 1 << 16;  // That searches may still take. Each new link pays for a few.
};

}  // namespace cuspid::cpu
