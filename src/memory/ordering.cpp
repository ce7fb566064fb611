#include "memory/ordering.hpp"

#include "base/capture.hpp"
#include "base/stream_state.hpp"
#include "loader/entries/graph.hpp"
#include "loader/release_queue.hpp"
#include "memory/allocation.hpp"

namespace cuspid::detail {
namespace {

bool is_legacy(CUstream stream) { return stream == nullptr || stream == CU_STREAM_LEGACY; }
bool same_handle(CUstream a, CUstream b) { return a == b || (is_legacy(a) && is_legacy(b)); }

/// Every device has default streams of its own; libraries use those of its primary context.
Stream default_stream_of(const Device& device, CUstream handle) {
  return {std::make_shared<StreamState>(device.primary_context()), handle};
}

/// Empty if there is none, or if it is `stream` itself.
std::optional<Stream> other_producer(const ArrayFacts& array, const Stream& stream) {
  if (!array.producer) return std::nullopt;
  const bool is_default = is_legacy(*array.producer) || *array.producer == CU_STREAM_PER_THREAD;
  if (!is_default) {
    if (*array.producer == stream.native()) return std::nullopt;
    return Stream::from_native(*array.producer);
  }
  const Device own = stream.device();
  const Device device = array.space == MemorySpace::device ? Device(array.device_id) : own;
  if (device == own && same_handle(*array.producer, stream.native())) return std::nullopt;
  return default_stream_of(device, *array.producer);
}

void wait_for_context(const Context& context, const Stream& consumer) {
  if (driver_version() < Version{12, 5}) return context.sync();
  const Event event(context);
  CUSPID_CU(cuCtxRecordEvent, context.native(), event.native());
  consumer.wait(event);
}

}  // namespace

bool is_held_by_capture(const Stream& stream) {
  const StreamScope scope(stream);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult status = CUSPID_CU_STATUS(cuStreamIsCapturing, scope.handle(), &capture);
  // The next call on the stream reports any other failure.
  return status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

void order_streams(const Stream& earlier, const Stream& later) {
  if (same_handle(earlier.native(), later.native()) &&
      (!earlier.is_default() || earlier.context() == later.context())) {
    return;
  }
  if (!is_held_by_capture(earlier) && !is_held_by_capture(later)) later.wait(earlier);
}

void wait_for_producer(const ArrayFacts& array, const Stream& stream) {
  if (const auto producer = other_producer(array, stream)) order_streams(*producer, stream);
}

void hand_back(const ArrayFacts& array, const Owner& owner, const Stream& stream) {
  if (const auto producer = other_producer(array, stream)) return order_streams(stream, *producer);
  if (!array.outlives_work || is_held_by_capture(stream)) return;
  const StreamScope scope(stream);
  auto held = std::make_unique<Owner>(owner);
  const auto let_go = [](void* share) {
    release_later(std::move(*std::unique_ptr<Owner>(static_cast<Owner*>(share))));
  };
  CUSPID_CU(cuLaunchHostFunc, scope.handle(), let_go, held.get());
  static_cast<void>(held.release());  // NOLINT(bugprone-unused-return-value): the callback owns it now.
}

Stream Allocation::current_stream() {
  const std::scoped_lock lock(stream_mutex);
  return deallocation_stream;
}

void Allocation::order_before(const Stream& consumer) {
  const Stream own = current_stream();
  if (is_legacy(consumer.checked_native()) && !is_legacy(own.native())) is_lent_to_legacy_stream = true;
  // Recording a whole context would end every capture in it.
  if (!has_left_home || any_capture_is_open() || is_held_by_capture(consumer) || is_held_by_capture(own))
    return order_streams(own, consumer);
  wait_for_context(own.context(), consumer);
}

void follow_legacy_stream(const Stream& stream) {
  order_streams(default_stream_of(stream.device(), CU_STREAM_LEGACY), stream);
}

}  // namespace cuspid::detail
