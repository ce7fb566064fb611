#pragma once

#include <array>
#include <vector>

#include "checks/handovers.hpp"
#include "checks/record.hpp"
#include "common/lanes.hpp"

namespace cuspid::cpu {

/// What the blocks of a launch share to know the order of its accesses.
struct GridOrder {
  RecordFormat format;
  Handovers handovers;
  /// Each block's clock at a grid barrier. Odd and even ones are apart, as a block may be one ahead.
  std::vector<std::array<unsigned, 2>> barrier_clocks;
};

/// Knows which accesses the running thread of a block is sure to follow. The block has one clock, which ticks
/// whenever some of its threads synchronise.
class ThreadOrder {
 public:
  ThreadOrder(GridOrder& grid, unsigned thread_count)
      : grid_(grid), format_(grid.format), thread_bits_(format_.thread_bits()), thread_count_(thread_count) {}

  void begin_block(std::uint64_t block);
  void switch_to(unsigned rank) {
    rank_ = rank;
    origin_ = format_.origin(block_, clock_, rank);
  }

  [[nodiscard]] unsigned rank() const { return rank_; }
  [[nodiscard]] unsigned thread_count() const { return thread_count_; }
  /// The running thread's part of a record.
  [[nodiscard]] Record origin() const { return origin_; }
  [[nodiscard]] bool is_own(Record record) const { return ((record ^ origin_) & thread_bits_) == 0; }
  [[nodiscard]] bool is_of_block(Record record) const { return format_.block(record) == block_; }
  /// 0 for the same warp, 1 for the same block, and else 2.
  [[nodiscard]] int distance_to(Record record) const {
    return !is_of_block(record) ? 2 : static_cast<int>(format_.rank(record) / warp_size != rank_ / warp_size);
  }

  /// True if there is no such access, or it is the thread's own or came before a block or grid barrier.
  [[nodiscard]] bool plainly_follows(Record record) const {
    return record == 0 || record - block_origin_ < before_barrier_ || is_own(record) ||
           (grid_barriers_ != 0 && is_before_grid_barrier(record));
  }
  /// As that, or it came before an operation of the warp.
  [[nodiscard]] bool follows_by_barriers(Record record) const;
  bool follows_by_handover(Record record);
  /// Whether a barrier or an operation of the whole warp has come since an access of this thread.
  [[nodiscard]] bool has_waited_since(Record own) const {
    return format_.clock(own) < std::max(barrier_clock_, warp_clocks_[rank_ / warp_size]);
  }

  void pass_barrier();
  /// `lanes` have met in an operation that names `mask`, whose other lanes have exited.
  void pass_warp_operation(unsigned warp, unsigned lanes, unsigned mask);
  /// Called before the block waits for the others.
  void pass_grid_barrier();

  void fence(bool is_for_block);
  [[nodiscard]] bool has_fenced() const {
    return uses_handovers_ && threads_[rank_].fences[0].own.clock != 0;
  }
  [[nodiscard]] bool has_fenced_for_device() const {
    return uses_handovers_ && threads_[rank_].fences[1].own.clock != 0;
  }
  /// Called before the value is stored.
  void write_marked(std::uintptr_t address);
  /// May be called before the value is loaded, so the acquiring waits until it is needed.
  void read_marked(std::uintptr_t address);

 private:
  struct Thread {
    const Handovers::Knowledge* known;
    std::uintptr_t to_acquire;
    std::uintptr_t published_at;
    std::array<Handovers::Fence, 2> fences;  ///< The latest of any scope, and the latest for the device.
    std::array<bool, 2> is_unshared;         ///< No barrier has followed that fence.
  };

  [[nodiscard]] bool is_before_grid_barrier(Record record) const {
    return format_.clock(record) < grid_.barrier_clocks[format_.block(record)][grid_barriers_ % 2];
  }
  void tick();
  Thread& own_thread();
  void acquire(Thread& thread);
  void note_fence(unsigned rank, std::size_t scope);
  void share_handovers(const std::vector<unsigned>& ranks);

  GridOrder& grid_;
  const RecordFormat format_;
  const Record thread_bits_;
  const unsigned thread_count_;

  std::uint64_t block_ = 0;
  unsigned rank_ = 0;
  unsigned clock_ = 0;
  Record origin_ = 0, block_origin_ = 0, before_barrier_ = 0;

  unsigned grid_barriers_ = 0;
  unsigned barrier_clock_ = 0;
  std::array<unsigned, 32> warp_clocks_{};
  /// For each thread, when it last followed each lane of its warp. Empty while all masks have been full.
  std::vector<std::array<unsigned, warp_size>> lane_clocks_;

  bool uses_handovers_ = false;
  std::vector<Thread> threads_;
  std::pair<Record, const Handovers::Knowledge*> last_reached_{};
};

}  // namespace cuspid::cpu
