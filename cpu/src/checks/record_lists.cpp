#include "checks/record_lists.hpp"

namespace cuspid::cpu {

void RecordLists::add(ShadowPage& page, Plane plane, std::size_t index, Record record) {
  Record list = page.get(plane, index);
  if (free_ == free_end_ && !take_links())
    return page.set(plane, index, farther(farthest_in(list), record), arena_);
  // Who follows the running thread follows these too. A plain write must stay, as its thread may read it.
  while (list != 0) {
    const Record first = is_link(list) ? link_at(list).first : list;
    if ((plane == Plane::other_writes && !is_marked(RecordFormat::kind(record))) ||
        !order_.follows_by_barriers(first))
      break;
    list = is_link(list) ? link_at(list).rest : 0;
  }
  steps_ += 8;
  *free_ = {record, list};
  page.set(plane, index, reinterpret_cast<Record>(free_++) + tag, arena_);
}

bool RecordLists::plainly_precede(Record list) const {
  while (is_link(list) && order_.plainly_follows(link_at(list).first)) list = link_at(list).rest;
  return !is_link(list) && order_.plainly_follows(list);
}

bool RecordLists::take_links() {
  constexpr std::int64_t count = 256;
  if (spare_links_.load(std::memory_order_relaxed) <= 0) return false;
  spare_links_.fetch_sub(count, std::memory_order_relaxed);
  free_ = static_cast<Link*>(arena_.take(count * sizeof(Link)));
  free_end_ = free_ + count;
  return true;
}

Record RecordLists::farther(Record kept, Record other) const {
  if (order_.follows_by_barriers(kept)) return other;
  return order_.distance_to(kept) < order_.distance_to(other) && !order_.follows_by_barriers(other) ? other
                                                                                                    : kept;
}

Record RecordLists::farthest_in(Record list) const {
  Record farthest = 0;
  for (; is_link(list); list = link_at(list).rest) farthest = farther(farthest, link_at(list).first);
  return farthest == 0 ? list : list == 0 ? farthest : farther(farthest, list);
}

}  // namespace cuspid::cpu
