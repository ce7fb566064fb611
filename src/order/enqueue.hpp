#pragma once

#include <span>

#include "order/stream_state.hpp"
#include "order/usage.hpp"

namespace cuspid::detail {

/// A stream that is ready for work. The driver's calls that queue work can be made only through one.
class Queue {
 public:
  [[nodiscard]] CUstream stream() const noexcept { return stream_; }

  /// For a private stream that does a part of this queue's work, and is waited for before that ends.
  [[nodiscard]] Queue beside(const Stream& helper) const {
    return Queue(handle_of(helper));
  }  // NOLINT(*-to-static)

  template <class DriverEntry, class... Arguments>
  CUresult call(DriverEntry& entry, Arguments... arguments) const {
    return entry(arguments...);
  }

 private:
  friend class Enqueue;
  friend class Guard;
  friend class Replays;  // The launches of a batch have been through an Enqueue already.
  explicit Queue(CUstream stream) noexcept : stream_(stream) {}

  CUstream stream_;
};

/// The one way by which work reaches a stream. Before the driver call it makes the stream wait for what the
/// operands conflict with, and afterwards it stamps them. In a capture it hands them to the graph instead.
class Enqueue {
 public:
  [[gnu::always_inline]] explicit Enqueue(const Stream& stream)
      : scope_(stream), timeline_(scope_.timeline()) {}
  /// `tag` is BacklogPause::ForKernel, or StreamScope::KeepBacklog for defer() alone.
  template <class Tag>
  [[gnu::always_inline]] Enqueue(const Stream& stream, Tag tag)
      : scope_(stream, tag), timeline_(scope_.timeline()) {}

  /// Null while the stream is capturing.
  [[nodiscard]] Timeline* timeline() const noexcept { return timeline_; }

  /// `for_each(visit)` calls `visit` with each Operand, and `call(queue)` queues the work. While one stream
  /// has the operands to itself this costs a comparison for each.
  template <class ForEach, class Call>
  [[gnu::always_inline]] void run_with(WorkKind kind, const ForEach& for_each, const Call& call) const {
    const Epoch now = timeline_ != nullptr ? timeline_->now() : 0;
    if (now == 0 || !are_settled(kind, for_each, now)) [[unlikely]]
      return run_unsettled(kind, gather(for_each), Queued(call));
    call(Queue(scope_.handle()));
    if (timeline_->now() != now) [[unlikely]]
      stamp(kind, gather(for_each), false);  // Another thread's event may have come before the work.
  }

  template <class Call>
  void run(WorkKind kind, std::span<const Operand> operands, const Call& call) const {
    run_with(
        kind,
        [operands](const auto& visit) {
          for (const Operand& operand : operands) visit(operand);
        },
        call);
  }

  /// For work that is done when `call` returns, and so needs no stamp. Throws on a capturing stream.
  template <class Call>
  void run_and_wait(std::span<const Operand> operands, const Call& call) const {
    wait_before_blocking(operands);
    const RelaxedCaptureScope relaxed;  // A capture on another stream must not mind the waits.
    call(Queue(scope_.handle()));
  }

  /// As run_with(), for a kernel that `accept()` may take into a backlog. Returns false, with nothing done,
  /// if it does not, or if anything but the stream's own order bears on the operands.
  template <class ForEach, class Accept>
  bool defer(const ForEach& for_each, const Accept& accept) const {
    if (timeline_ == nullptr) return false;
    const Epoch now = timeline_->now();
    const bool is_settled = are_settled(WorkKind::kernel, for_each, now);
    if ((!is_settled && has_conflicts(gather(for_each))) || !accept()) return false;
    if (!is_settled || timeline_->now() != now)
      note_uses(WorkKind::kernel, gather(for_each), timeline_->stamp());
    return true;
  }

 private:
  /// A `call`, without its type.
  class Queued {
   public:
    template <class Call>
    explicit Queued(const Call& call)
        : call_(&call),
          invoke_([](const void* it, const Queue& queue) { (*static_cast<const Call*>(it))(queue); }) {}
    void operator()(const Queue& queue) const { invoke_(call_, queue); }

   private:
    const void* call_;
    void (*invoke_)(const void*, const Queue&);
  };

  [[nodiscard]] bool is_this_stream(CUstream other, int device) const noexcept {
    if (other != scope_.handle() && !(is_legacy(other) && is_legacy(scope_.handle()))) return false;
    return device < 0 || device == timeline_->device;
  }

  template <class ForEach>
  [[gnu::always_inline]] bool are_settled(WorkKind kind, const ForEach& for_each, Epoch now) const {
    bool is_settled = true;
    for_each([&](const Operand& operand) __attribute__((always_inline)) {
      if (operand.usage != nullptr) {
        is_settled &= operand.usage->is_settled(operand, now) &&
                      (kind == WorkKind::kernel || operand.ordering == Ordering::by_hand);
      } else if (const Producer& producer = operand.producer; operand.is_followed()) {
        is_settled &= !operand.outlives_work && producer.stream &&
                      (producer.is_current || producer.library == nullptr) &&
                      is_this_stream(*producer.stream, producer.device);
      }
    });
    return is_settled;
  }

  template <class ForEach>
  [[gnu::noinline]] static std::vector<Operand> gather(const ForEach& for_each) {
    std::vector<Operand> operands;
    operands.reserve(8);
    for_each([&](const Operand& operand) { operands.push_back(operand); });
    return operands;
  }

  struct Partners;
  Partners wait_for_conflicts(std::span<const Operand> operands) const;
  [[nodiscard]] bool has_conflicts(std::span<const Operand> operands) const;
  void wait_before_blocking(std::span<const Operand> operands) const;
  void run_unsettled(WorkKind kind, std::span<const Operand> operands, const Queued& call) const;
  Epoch stamp(WorkKind kind, std::span<const Operand> operands, bool wants_mark) const;
  void note_uses(WorkKind kind, std::span<const Operand> operands, Epoch epoch) const;

  StreamScope scope_;
  Timeline* timeline_;
};

}  // namespace cuspid::detail

/// Queues work through a Queue, and throws on failure.
#define CUSPID_ENQUEUE(queue, name, ...) \
  ::cuspid::detail::check((queue).call(::cuspid::detail::name##_work, __VA_ARGS__), #name)

/// As that, and yields the status.
#define CUSPID_ENQUEUE_STATUS(queue, name, ...) (queue).call(::cuspid::detail::name##_work, __VA_ARGS__)
