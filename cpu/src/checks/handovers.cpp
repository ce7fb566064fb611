#include "checks/handovers.hpp"

#include <utility>
#include <vector>

#include "common/lanes.hpp"

namespace cuspid::cpu {

bool Handovers::Fence::covers(const Moment& access) const {
  const bool is_in_lanes =
      access.rank / warp_size == own.rank / warp_size && (lanes >> access.rank % warp_size & 1) != 0;
  return access.clock < (access.rank == own.rank ? own.clock : is_in_lanes ? lanes_clock : block_clock);
}

void Handovers::publish(std::uintptr_t address, const Fence& fence) {
  const std::scoped_lock lock(mutex_);
  const Knowledge*& latest = latest_[address];
  const Knowledge*& of_block = latest_of_block_[{address, fence.own.block}];
  latest = of_block = &nodes_.emplace_back(Knowledge{latest, fence, address, nodes_.size(), of_block, 0});
  is_empty_.store(false, std::memory_order_release);
}

const Handovers::Knowledge* Handovers::acquire(const Knowledge* known, std::uintptr_t address) {
  const std::scoped_lock lock(mutex_);
  const auto latest = latest_.find(address);
  if (latest == latest_.end()) return known;
  if (known == nullptr || known->address == address) return latest->second;
  if (known->address != 0 || known->earlier->address != address) return add_union(latest->second, known);
  return known->earlier == latest->second ? known : add_union(latest->second, known->fence.known);
}

const Handovers::Knowledge* Handovers::unite(const Knowledge* first, const Knowledge* second) {
  if (first == nullptr || first == second) return second;
  if (second == nullptr) return first;
  if (first->address != 0 && first->address == second->address)
    return first->number > second->number ? first : second;
  if (second->address == 0 && second->earlier == first) return second;
  const std::scoped_lock lock(mutex_);
  return add_union(first, second);
}

const Handovers::Knowledge* Handovers::add_union(const Knowledge* newer, const Knowledge* older) {
  return &nodes_.emplace_back(Knowledge{.earlier = newer, .fence = {.known = older}});
}

bool Handovers::reaches(const Knowledge* known, std::uint64_t block, const Moment& access) {
  constexpr std::size_t longest_search = 1 << 18;
  const std::scoped_lock lock(mutex_);
  ++searches_;
  struct Step {
    const Knowledge* node;
    bool is_implied;         // By a later node of its address, which has been looked at.
    std::uint64_t observer;  // The block that has acquired it.
  };
  std::vector<Step> steps;
  const auto visit = [&](const Knowledge* node, bool is_implied, std::uint64_t observer) {
    if (node != nullptr && std::exchange(node->search, searches_) != searches_)
      steps.push_back({node, is_implied, observer});
  };
  visit(known, false, block);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (i == longest_search) return true;
    const auto [node, is_implied, observer] = steps[i];
    visit(node->earlier, node->address != 0, observer);
    visit(node->fence.known, false, node->address != 0 ? node->fence.own.block : observer);
    if (node->address == 0 || is_implied) continue;
    const auto latest = latest_of_block_.find({node->address, access.block});
    if (latest == latest_of_block_.end()) continue;
    for (const Knowledge* each = latest->second; each != nullptr; each = each->earlier_of_block) {
      const bool applies =
          each->number <= node->number && (!each->fence.is_for_block || observer == access.block);
      if (applies && each->fence.covers(access)) return true;
    }
  }
  return false;
}

}  // namespace cuspid::cpu
