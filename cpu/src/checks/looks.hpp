#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <vector>

#include "checks/record.hpp"

namespace cuspid::cpu {

/// What the threads of a block have read through volatile pointers and atomics. Threads that take turns look
/// at a word before they write it, and that is all that tells them from threads that race for it.
class Looks {
 public:
  /// A run of one thread's code without a branch. In code that uses `volatile`, each branch costs patience.
  struct Stretch {
    Record thread;
    int patience;

    bool operator==(const Stretch&) const = default;
  };

  enum class Basis {
    none,
    untested_read,  ///< As in `*word += 1`.
    test,  ///< Some thread has branched since it read the word. Addresses are hashed, so it may err to this.
  };

  void begin_block() {
    tested_.reset();
    untested_.clear();
    pass_barrier();
  }
  void pass_barrier() { polls_.clear(); }

  void note_test(std::uintptr_t address) { tested_.set(bit_of(address)); }
  void note_read(std::uintptr_t address, const Stretch& stretch) {
    enter(stretch);
    untested_.push_back(address);
  }
  Basis note_write(std::uintptr_t address, const Stretch& stretch) {
    enter(stretch);
    const bool was_read = std::erase(untested_, address) > 0;
    return tested_[bit_of(address)] ? Basis::test : was_read ? Basis::untested_read : Basis::none;
  }

  /// A thread that reads again what it has not written expects a change. Returns the site of its earlier read
  /// since the barrier, or 0.
  Site note_poll(unsigned rank, std::uintptr_t address, Site site, bool is_write) {
    if (rank >= polls_.size()) polls_.resize(rank + 1);
    auto& polls = polls_[rank];
    auto* const earlier = std::ranges::find(polls, address, &Poll::first);
    if (earlier != polls.end()) {
      if (is_write) *earlier = {};
      return earlier->second;
    }
    if (is_write) return 0;
    std::shift_right(polls.begin(), polls.end(), 1);
    polls.front() = {address, site};
    return 0;
  }

 private:
  using Poll = std::pair<std::uintptr_t, Site>;

  static std::size_t bit_of(std::uintptr_t address) { return address / 4 % 4093; }

  void enter(const Stretch& stretch) {
    if (stretch == stretch_) return;
    for (const std::uintptr_t address : untested_) note_test(address);
    untested_.clear();
    stretch_ = stretch;
  }

  std::bitset<4096> tested_;
  Stretch stretch_{};
  std::vector<std::uintptr_t> untested_;    // Read in that stretch.
  std::vector<std::array<Poll, 8>> polls_;  // Each thread's latest.
};

}  // namespace cuspid::cpu
