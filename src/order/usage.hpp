#pragma once

#include <array>

#include "cuspid/stream.hpp"
#include "order/operand.hpp"
#include "order/timeline.hpp"

namespace cuspid::detail {

/// Kernels may signal each other; a transfer, which is an allocation, a fill or a copy, never does.
enum class WorkKind : std::uint8_t {
  kernel,
  transfer,
  host_transfer,  ///< To or from pinned memory, which programs overlap with kernels on another stream.
};

/// A library that was given the memory, and may read and write it at any time.
struct Borrower {
  std::shared_ptr<Timeline> timeline;  ///< The context's if its stream is not known.
  Owner stream;
  ByteRange range;
  bool roams = false;  ///< It may go on to use other streams, as torch and CuPy do.
};

/// What must come before one piece of work.
struct Conflicts {
  std::vector<Moment> earlier;  ///< At most one for each timeline.
  std::vector<Borrower> borrowers;
  bool has_roaming_borrower = false;
  bool wants_mark = false;  ///< Record an event after the work, since another stream is likely to need it.

  void add(const std::shared_ptr<Timeline>& timeline, Epoch epoch);
};

/// Which streams have work queued on one allocation.
class Usage {
 public:
  explicit Usage(ByteRange extent = {}) noexcept : extent_(extent) {}
  /// Takes over the uses of memory that is about to be freed.
  Usage(Usage&& other) noexcept
      : home(other.home.load()),
        belongs_to_graph(other.belongs_to_graph),
        extent_(other.extent_),
        uses_(std::move(other.uses_)) {}
  Usage& operator=(Usage&&) = delete;
  ~Usage() = default;

  /// Whether such work on the stream that is at `now` needs no wait and is covered by an earlier stamp.
  [[nodiscard, gnu::always_inline]] bool is_settled(const Operand& operand, Epoch now) const noexcept {
    return operand.ordering != Ordering::beside_kernels &&
           settled_[slot(operand.ordering == Ordering::automatic, operand.access)].load(
               std::memory_order_relaxed) == now;
  }

  /// Adds what the operand must wait for on `timeline`, which is null for the host.
  void find_conflicts(const Operand& operand, const Timeline* timeline, Conflicts& conflicts);
  void stamp(const Operand& operand, WorkKind kind, Timeline& timeline, Epoch epoch);

  /// The last unfinished use on each stream that `timeline` does not follow; all of them for null.
  [[nodiscard]] std::vector<Moment> unfinished(const Timeline* timeline);

  /// Whether all uses are on `timeline`. Only for the last owner, as it takes no lock.
  [[nodiscard]] bool is_only_on(const Timeline* timeline) const noexcept {
    return std::ranges::all_of(uses_, [=](const Use& use) { return use.timeline.get() == timeline; });
  }

  /// The borrower must stay where it is until it is removed, which counts as a write on its stream.
  void add_borrower(const Borrower& borrower);
  void remove_borrower(const Borrower& borrower, Epoch end);
  [[nodiscard]] bool is_lent() const noexcept { return is_lent_.load(std::memory_order_relaxed); }

  /// Moves the uses on a stream that may be gone, and that no event follows, to the whole context.
  void give_up_on(const Timeline& borrowed, Timeline& context);

  /// Makes all later work on the memory throw ClosedError with this text.
  void revoke(const char* reason);

  /// The timeline of a borrowed stream that has to outlive the memory anyway.
  std::atomic<const Timeline*> home = nullptr;
  /// Code whose work cannot be seen may know the address.
  std::atomic<bool> is_exposed = false;
  /// A graph allocates and frees the memory, so no graph can keep it.
  bool belongs_to_graph = false;

 private:
  struct Use {
    std::shared_ptr<Timeline> timeline;
    Epoch epoch;
    ByteRange range;
    Access access;
    bool is_ordered_transfer;  // All that Ordering::beside_kernels waits for.
  };

  static constexpr std::size_t slot(bool is_ordered, Access access) noexcept {
    return (is_ordered ? 2 : 0) + static_cast<std::size_t>(access);
  }
  void add(Use use, bool replaces);
  void limit_uses();
  void settle(const Timeline* timeline, Epoch epoch);

  std::array<std::atomic<Epoch>, 4> settled_{};  // Changed only under the mutex.
  const ByteRange extent_;
  std::mutex mutex_;
  std::vector<Use> uses_;
  std::vector<const Borrower*> borrowers_;
  std::atomic<bool> is_lent_ = false;
  std::atomic<const char*> why_revoked_ = nullptr;
  bool has_waited_ = false;
  std::uint8_t marked_uses_left_ = 0;
};

}  // namespace cuspid::detail
