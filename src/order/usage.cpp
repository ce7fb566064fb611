#include "order/usage.hpp"

#include <algorithm>

namespace cuspid::detail {
namespace {

// An event recorded only when another stream comes to wait also covers all later work, which halves the speed
// of a pipeline. So memory that keeps changing streams gets one after each use, until this many pass without
// a wait. Its first wait does not count: that is usually the move from the stream that made it.
constexpr std::uint8_t marked_uses = 64;

// Past these, uses merge into their bounding range, which only orders more.
constexpr std::size_t most_uses_of_an_epoch = 8;
constexpr std::size_t most_uses = 256;

}  // namespace

void Conflicts::add(const std::shared_ptr<Timeline>& timeline, Epoch epoch) {
  const auto known = std::ranges::find(earlier, timeline, &Moment::timeline);
  if (known == earlier.end()) return earlier.push_back({timeline, epoch});
  known->epoch = std::max(known->epoch, epoch);
}

void Usage::find_conflicts(const Operand& operand, const Timeline* timeline, Conflicts& conflicts) {
  if (const char* reason = why_revoked_.load(std::memory_order_relaxed)) throw ClosedError(reason);
  if (operand.ordering == Ordering::by_hand) return;
  const std::scoped_lock lock(mutex_);
  bool waits = false;
  for (const Use& use : uses_) {
    const bool clashes = (use.access == Access::write || operand.access == Access::write) &&
                         use.range.overlaps(operand.range) &&
                         (operand.ordering == Ordering::automatic || use.is_ordered_transfer);
    if (!clashes || use.timeline->has_finished(use.epoch)) continue;
    if (timeline != nullptr && timeline->follows(*use.timeline, use.epoch)) continue;
    conflicts.add(use.timeline, use.epoch);
    waits = true;
  }
  for (const Borrower* borrower : borrowers_) {
    if (operand.ordering != Ordering::automatic || !borrower->range.overlaps(operand.range)) continue;
    conflicts.has_roaming_borrower |= borrower->roams;
    if (borrower->timeline.get() != timeline &&
        std::ranges::count(conflicts.borrowers, borrower->timeline, &Borrower::timeline) == 0) {
      conflicts.borrowers.push_back(*borrower);
    }
  }
  if (timeline == nullptr) return;
  if (waits && std::exchange(has_waited_, true)) marked_uses_left_ = marked_uses;
  if (marked_uses_left_ != 0) {
    --marked_uses_left_;
    conflicts.wants_mark = true;
  }
}

void Usage::stamp(const Operand& operand, WorkKind kind, Timeline& timeline, Epoch epoch) {
  Use use{timeline.shared_from_this(), epoch, operand.range.holds(extent_) ? ByteRange{} : operand.range,
          operand.access, kind != WorkKind::kernel && operand.ordering == Ordering::automatic};
  const std::scoped_lock lock(mutex_);
  add(std::move(use), operand.ordering != Ordering::beside_kernels);
  settle(&timeline, epoch);
}

void Usage::add(Use use, bool replaces) {
  const auto is_alike = [&](const Use& old) {
    return old.timeline == use.timeline && old.epoch == use.epoch && old.access == use.access &&
           old.is_ordered_transfer == use.is_ordered_transfer;
  };
  const bool is_crowded =
      std::cmp_greater_equal(std::ranges::count_if(uses_, is_alike), most_uses_of_an_epoch);
  const auto merges = [&](const Use& old) {
    return is_alike(old) &&
           (is_crowded || (old.range.begin <= use.range.end && use.range.begin <= old.range.end));
  };
  ByteRange merged = use.range;
  std::erase_if(uses_, [&](const Use& old) {
    if (merges(old)) return merged = merged.joined(old.range), true;
    if (old.timeline->has_finished(old.epoch)) return true;
    if (!replaces || !use.range.holds(old.range) || old.access > use.access) return false;
    // Another thread's stamp may have come between this work's waits and now.
    return old.timeline == use.timeline ? old.epoch <= use.epoch
                                        : use.timeline->follows(*old.timeline, old.epoch, use.epoch);
  });
  use.range = merged;
  uses_.push_back(std::move(use));
  if (uses_.size() > most_uses) limit_uses();
}

/// Merges the older half of the uses, stream by stream.
void Usage::limit_uses() {
  std::vector<Use> kept;
  const auto middle = uses_.begin() + static_cast<std::ptrdiff_t>(uses_.size() / 2);
  for (Use& use : std::ranges::subrange(uses_.begin(), middle)) {
    const auto same = std::ranges::find(kept, use.timeline, &Use::timeline);
    if (same == kept.end()) {
      kept.push_back(std::move(use));
    } else {
      *same = {same->timeline, std::max(same->epoch, use.epoch), same->range.joined(use.range),
               std::max(same->access, use.access), same->is_ordered_transfer && use.is_ordered_transfer};
    }
  }
  kept.insert(kept.end(), std::make_move_iterator(middle), std::make_move_iterator(uses_.end()));
  uses_ = std::move(kept);
}

/// Works out which further work on `timeline` needs nothing done. Null unsettles everything.
void Usage::settle(const Timeline* timeline, Epoch epoch) {
  std::array<bool, 2> is_covered{};  // These two by Access.
  std::array<bool, 2> is_free{marked_uses_left_ == 0, marked_uses_left_ == 0};
  for (const Use& use : uses_) {
    if (timeline == nullptr) break;
    if (use.timeline.get() != timeline) {
      if (!timeline->follows(*use.timeline, use.epoch))
        is_free = {is_free[0] && use.access == Access::read, false};
    } else if (use.epoch == epoch && use.range.holds({}) && !use.is_ordered_transfer) {
      is_covered = {true, is_covered[1] || use.access == Access::write};
    }
  }
  for (const Borrower* borrower : borrowers_) {
    const bool is_elsewhere =
        borrower->timeline.get() != timeline && borrower->timeline->kind != Timeline::Kind::context;
    if (is_elsewhere || borrower->roams) is_free = {};
  }
  for (const Access access : {Access::read, Access::write}) {
    const auto index = static_cast<std::size_t>(access);
    settled_[slot(false, access)].store(is_covered[index] ? epoch : 0, std::memory_order_relaxed);
    settled_[slot(true, access)].store(is_covered[index] && is_free[index] ? epoch : 0,
                                       std::memory_order_relaxed);
  }
}

std::vector<Moment> Usage::unfinished(const Timeline* timeline) {
  Conflicts found;
  const std::scoped_lock lock(mutex_);
  for (const Use& use : uses_) {
    if (timeline != nullptr ? !timeline->follows(*use.timeline, use.epoch)
                            : !use.timeline->has_finished(use.epoch)) {
      found.add(use.timeline, use.epoch);
    }
  }
  return std::move(found.earlier);
}

void Usage::add_borrower(const Borrower& borrower) {
  const std::scoped_lock lock(mutex_);
  borrowers_.push_back(&borrower);
  is_lent_ = true;
  settle(nullptr, 0);
}

void Usage::remove_borrower(const Borrower& borrower, Epoch end) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::find(borrowers_.rbegin(), borrowers_.rend(), &borrower);
  borrowers_.erase(std::next(found).base());
  is_lent_ = !borrowers_.empty();
  add({borrower.timeline, end, borrower.range, Access::write, false}, true);
  settle(nullptr, 0);
}

void Usage::revoke(const char* reason) {
  const std::scoped_lock lock(mutex_);
  why_revoked_ = reason;
  settle(nullptr, 0);
}

void Usage::give_up_on(const Timeline& borrowed, Timeline& context) {
  const std::scoped_lock lock(mutex_);
  for (Use& use : uses_) {
    if (use.timeline.get() != &borrowed || borrowed.has_mark(use.epoch)) continue;
    use.timeline = context.shared_from_this();
    use.epoch = context.stamp();
  }
  settle(nullptr, 0);
}

}  // namespace cuspid::detail
