#include "order/exchange.hpp"

#include <algorithm>

#include "order/retirement.hpp"
#include "order/stream_state.hpp"

namespace cuspid::detail {
namespace {

bool is_default_handle(CUstream stream) { return is_legacy(stream) || stream == CU_STREAM_PER_THREAD; }

/// Makes `later` wait for `earlier`. False if `earlier` is to be asked about a capture, and has one.
bool link_streams(ForeignStream earlier, ForeignStream later, bool asks) {
  const ContextScope scope(earlier.context);
  if (asks && is_held_by_capture(earlier.handle)) return false;
  CUevent event = event_of_this_thread();
  CUSPID_CU(cuEventRecord, event, earlier.handle);
  const ContextScope other(later.context != earlier.context ? later.context : nullptr);
  CUSPID_CU(cuStreamWaitEvent, later.handle, event, CU_EVENT_WAIT_DEFAULT);
  return true;
}

class MemoryLoan {
 public:
  MemoryLoan(const Operand& operand, Timeline& timeline, Owner stream, bool roams)
      : memory_(*operand.owner),
        usage_(*operand.usage),
        borrower_{timeline.shared_from_this(), std::move(stream), operand.range, roams} {
    usage_.add_borrower(borrower_);
  }
  MemoryLoan(const MemoryLoan&) = delete;
  MemoryLoan& operator=(const MemoryLoan&) = delete;

  ~MemoryLoan() {
    if (driver_is_gone()) return;
    const Epoch end = borrower_.timeline->stamp();
    // The stream has to last until an event follows its work, and only then may the memory go.
    if (borrower_.stream != nullptr) keep_until({borrower_.timeline, end}, borrower_.stream);
    usage_.remove_borrower(borrower_, end);
  }

 private:
  Owner memory_;
  Usage& usage_;
  Borrower borrower_;
};

Conflicts conflicts_of(Operand operand, const Timeline* timeline) {
  Conflicts conflicts;
  operand.ordering = Ordering::automatic;
  operand.usage->find_conflicts(operand, timeline, conflicts);
  return conflicts;
}

bool is_unknown(const Borrower& borrower) { return borrower.timeline->kind == Timeline::Kind::context; }

/// A known capture rules out a wait for the whole context, so the caller goes without.
void wait_for_moment(const Moment& moment) {
  if (!moment.timeline->wait_on_host(moment.epoch) && moment.timeline->kind != Timeline::Kind::context)
    refuse_wait_during_capture();
}

}  // namespace

bool ForeignStream::hand_over_to(const Timeline& timeline) const {
  const BacklogPause pause(handle, false);
  return link_streams(*this, {timeline.stream, timeline.context}, true);
}

void ForeignStream::take_back_from(const Timeline& timeline) const {
  const BacklogPause pause(handle, false);
  link_streams({timeline.stream, timeline.context}, *this, false);
}

void add_producer_streams(const Producer& producer, const Timeline& timeline,
                          std::vector<ForeignStream>& streams) {
  const int device = producer.device >= 0 ? producer.device : timeline.device;
  const auto add = [&](CUstream handle) {
    ForeignStream stream{is_legacy(handle) ? CU_STREAM_LEGACY : handle, nullptr};
    if (stream.handle == timeline.stream && (!is_default_handle(handle) || device == timeline.device)) return;
    if (is_default_handle(handle)) {
      stream.context = primary_context(device).native();  // Whose default streams libraries use.
    } else {
      CUSPID_CU(cuStreamGetCtx, handle, &stream.context);
    }
    if (std::ranges::count(streams, stream) == 0) streams.push_back(stream);
  };
  if (producer.stream) add(*producer.stream);
  if (producer.library != nullptr && !producer.is_current) add(producer.library->current_stream(device));
}

void add_current_streams(const Timeline& timeline, std::vector<ForeignStream>& streams) {
  const auto ask_host = native::host_runtime().current_streams;
  if (ask_host == nullptr) return;
  for (CUstream handle : ask_host(timeline.device)) {
    if (!is_held_by_capture(handle)) add_producer_streams({.stream = handle}, timeline, streams);
  }
}

void note_work(const Operand& operand, Timeline& timeline) {
  const Epoch epoch = timeline.stamp();
  if (!can_mark_later(timeline, *operand.usage)) timeline.mark();
  operand.usage->stamp(operand, WorkKind::transfer, timeline, epoch);
}

void wait_on_host(const Operand& operand) {
  if (operand.usage == nullptr) return;
  Operand ordered = operand;
  ordered.ordering = Ordering::automatic;
  wait_for_unknown_borrowers(ordered);
  Conflicts conflicts = conflicts_of(operand, nullptr);
  std::erase_if(conflicts.borrowers, is_unknown);
  for (const Borrower& borrower : conflicts.borrowers)
    conflicts.add(borrower.timeline, borrower.timeline->stamp());
  if (conflicts.earlier.empty()) return;
  const native::HostUnlocked unlocked;
  std::ranges::for_each(conflicts.earlier, wait_for_moment);
  release_finished();
}

void wait_for_unknown_borrowers(const Operand& operand) {
  if (operand.usage == nullptr || operand.ordering != Ordering::automatic || !operand.usage->is_lent())
    return;
  const Conflicts conflicts = conflicts_of(operand, nullptr);
  if (!conflicts.has_roaming_borrower && std::ranges::none_of(conflicts.borrowers, is_unknown)) return;
  const Timeline& any = *conflicts.borrowers.front().timeline;
  if (!any.is_alive()) return;
  const native::HostUnlocked unlocked;
  const ContextScope scope(any.context);
  Timeline& whole = context_timeline();
  std::ignore = whole.wait_on_host(whole.stamp());  // A known capture rules it out.
}

void wait_for_own_work(const Operand& operand) {
  const native::HostUnlocked unlocked;
  for (const Moment& moment : conflicts_of(operand, nullptr).earlier) wait_for_moment(moment);
}

// A stream that the capture holds is the one that will launch the graph, or else the legacy stream, which a
// launch on that blocking stream follows anyway.
void wait_before_capture(const Operand& operand) {
  for (const auto& [timeline, epoch] : conflicts_of(operand, nullptr).earlier)
    std::ignore = timeline->wait_on_host(epoch);
}

void order_before(const Operand& operand, const Stream& consumer) {
  if (!operand.is_followed()) return;
  const native::HostUnlocked unlocked;
  const StreamScope scope(consumer);
  Timeline* timeline = scope.timeline();
  const auto is_held = [&] {
    return timeline == nullptr || (is_legacy(scope.handle()) && is_held_by_capture(scope.handle()));
  };
  if (operand.usage == nullptr) {
    std::vector<ForeignStream> producers;
    if (timeline != nullptr) add_producer_streams(operand.producer, *timeline, producers);
    if (producers.empty() || is_held()) return;  // A graph cannot depend on work outside it.
    for (const ForeignStream& producer : producers) std::ignore = producer.hand_over_to(*timeline);
    return;
  }
  Conflicts conflicts = conflicts_of(operand, timeline);
  for (const Borrower& borrower : conflicts.borrowers) {
    if (!is_unknown(borrower)) conflicts.add(borrower.timeline, borrower.timeline->stamp());
  }
  if (conflicts.earlier.empty()) return;
  if (is_held()) return wait_before_capture(operand);
  for (const auto& [other, epoch] : conflicts.earlier) {
    if (!timeline->wait_for(*other, epoch) && other->kind != Timeline::Kind::context)
      refuse_wait_during_capture();
  }
}

Owner lend(const Operand& operand, const Stream& consumer, bool roams) {
  if (operand.usage == nullptr) return nullptr;
  const StreamScope scope(consumer);
  Timeline* timeline = scope.timeline();
  // A stream can be followed only while it is sure to exist, and from any thread.
  const bool is_borrowed = timeline != nullptr && timeline->kind == Timeline::Kind::borrowed;
  if (timeline == nullptr || timeline->kind == Timeline::Kind::per_thread ||
      (is_borrowed && !consumer.owner()))
    return lend(operand, consumer.context(), roams);
  return std::make_shared<MemoryLoan>(
      operand, *timeline, timeline->kind == Timeline::Kind::legacy ? nullptr : consumer.share(), roams);
}

Owner lend(const Operand& operand, const Context& context, bool roams) {
  if (operand.usage == nullptr) return nullptr;
  const ContextScope scope(context);
  return std::make_shared<MemoryLoan>(operand, context_timeline(), nullptr, roams);
}

}  // namespace cuspid::detail
