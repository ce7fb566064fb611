#include "context/event.hpp"

#include "context/capture.hpp"
#include "context/hook.hpp"
#include "driver/entry.hpp"

namespace cuspid::cpu::driver {
namespace {

void record_event(Event& event, Stream& stream, std::vector<Point> after = {}) {
  const auto now = std::chrono::steady_clock::now;
  const auto recording = std::make_shared<Recording>(enqueue(stream, {}, std::move(after)), now());
  if (!recording->point.is_reached() && (event.flags & CU_EVENT_DISABLE_TIMING) == 0) {
    recording->point = enqueue(stream, [recording, now] { recording->time = now(); });
  }
  event.recording = recording;
  event.capture.reset();
}

Point recorded_point(const Event& event) { return event.recording ? event.recording->point : Point{}; }

void check_not_captured(const Event& event) {
  if (!event.capture) return;
  require(event.capture->is_open(), "the event was last recorded in a capture that has ended");
  spoil(*event.capture, CUDA_ERROR_CAPTURED_EVENT,
        "the event was recorded in a capture, so it marks no real work");
}

Point observed_point(CUevent handle, const char* action) {
  const Event& event = get<Event>(handle);
  event.context->check();
  check_not_captured(event);
  check_unsafe_call(action);
  return recorded_point(event);
}

void wait_in_capture(Stream& stream, const Event& event) {
  Capture& capture = *event.capture;
  require(capture.is_open(), "the event was last recorded in a capture that has ended");
  capture.check();
  if (stream.is_legacy()) {
    spoil(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy default stream cannot join a capture");
  }
  if (!stream.capture) capture.join(stream);
  if (stream.capture != event.capture) {
    const std::string reason = "the stream and the event belong to different captures";
    capture.invalidate(reason);
    spoil(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, reason);
  }
  stream.frontier.add(event.frontier.nodes.data(), event.frontier.edges.data(), event.frontier.nodes.size());
}

Stream& capturing_stream(Stream& stream) {
  if (!stream.capture) fail(CUDA_ERROR_ILLEGAL_STATE, "the external flag needs a capturing stream");
  return stream;
}

}  // namespace

CUgraphNodeParams EventTask::node_params() const {
  CUgraphNodeParams params{.type = type_};
  if (type_ == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
    params.eventRecord = {event_->handle()};
  } else {
    params.eventWait = {event_->handle()};
  }
  return params;
}

void EventTask::enqueue_on(Stream& stream) const {
  if (type_ == CU_GRAPH_NODE_TYPE_EVENT_RECORD) return record_event(*event_, stream);
  enqueue(stream, {}, {recorded_point(*event_)});
}

CPU_ENTRY(cuEventCreate, 2000, CUevent* handle, unsigned flags) {
  Context& context = current_context();
  require(flags < 2 * CU_EVENT_INTERPROCESS, "the event flags ", flags, " are unknown");
  if ((flags & CU_EVENT_INTERPROCESS) != 0) {
    require((flags & CU_EVENT_DISABLE_TIMING) != 0, "an interprocess event must have timing disabled");
    unsupported("sharing events between processes");
  }
  CUevent& result = at(handle);
  result = create_in<Event>(context, flags).handle();
}

CPU_ENTRY(cuEventDestroy, 4000, CUevent handle) { destroy_child(get<Event>(handle)); }

CPU_ENTRY(cuEventRecordWithFlags, 11010, CUevent handle, CUstream stream_handle, unsigned flags) {
  Event& event = get<Event>(handle);
  Stream& stream = stream_for_work(stream_handle);
  require(flags <= CU_EVENT_RECORD_EXTERNAL, "the flags ", flags, " are unknown");
  if (event.context != stream.context) {
    fail(CUDA_ERROR_INVALID_HANDLE, "the event and the stream belong to different contexts");
  }
  if (flags == CU_EVENT_RECORD_EXTERNAL) {
    return submit(capturing_stream(stream),
                  std::make_shared<EventTask>(CU_GRAPH_NODE_TYPE_EVENT_RECORD, handle));
  }
  if (!stream.capture) return record_event(event, stream);
  event.recording.reset();
  event.capture = stream.capture;
  event.frontier = stream.frontier;
}

CPU_ENTRY(cuEventRecord, 2000, CUevent handle, CUstream stream) {
  cuEventRecordWithFlags_v11010(handle, stream, CU_EVENT_RECORD_DEFAULT);
}

CPU_ENTRY(cuCtxRecordEvent, 12050, CUcontext context_handle, CUevent handle) {
  Context& context = context_or_current(context_handle);
  Event& event = get<Event>(handle);
  context.check();
  if (event.context.get() != &context)
    fail(CUDA_ERROR_INVALID_HANDLE, "the event belongs to another context");
  refuse_if_capturing(context, "recording a context's work");
  std::vector<Point> tails;
  tails.reserve(context.busy_streams.size());
  for (Stream* stream : context.busy_streams) tails.push_back(stream->tail());
  record_event(event, *std::make_shared<Stream>(event.context, CU_STREAM_NON_BLOCKING), std::move(tails));
}

CPU_ENTRY(cuStreamWaitEvent, 3020, CUstream stream_handle, CUevent handle, unsigned flags) {
  Stream& stream = stream_for_work(stream_handle);
  const Event& event = get<Event>(handle);
  require(flags <= CU_EVENT_WAIT_EXTERNAL, "the flags ", flags, " are unknown");
  if (flags == CU_EVENT_WAIT_EXTERNAL) {
    return submit(capturing_stream(stream),
                  std::make_shared<EventTask>(CU_GRAPH_NODE_TYPE_WAIT_EVENT, handle));
  }
  if (event.capture) return wait_in_capture(stream, event);
  if (!stream.capture) {
    enqueue(stream, {}, {recorded_point(event)});
  } else if (event.recording) {
    spoil(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
          "a capturing stream cannot wait for an event that was recorded outside its capture");
  }
}

CPU_QUERY(cuEventQuery, 2000, CUevent handle) {
  return observed_point(handle, "querying an event").is_reached() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CPU_ENTRY(cuEventSynchronize, 2000, CUevent handle) {
  finish(observed_point(handle, "waiting for an event"));
  Hook<HostHasWaited>::run_all();
}

CPU_QUERY(cuEventElapsedTime, 2000, float* milliseconds, CUevent start_handle, CUevent end_handle) {
  const Event& start = get<Event>(start_handle);
  const Event& end = get<Event>(end_handle);
  for (const Event* event : {&start, &end}) {
    event->context->check();
    check_not_captured(*event);
    if ((event->flags & CU_EVENT_DISABLE_TIMING) != 0)
      fail(CUDA_ERROR_INVALID_HANDLE, "an event has no timing");
    if (!event->recording) fail(CUDA_ERROR_INVALID_HANDLE, "an event has not been recorded");
  }
  if (start.context != end.context)
    fail(CUDA_ERROR_INVALID_HANDLE, "the events belong to different contexts");
  if (!start.recording->point.is_reached() || !end.recording->point.is_reached()) return CUDA_ERROR_NOT_READY;
  at(milliseconds) =
      std::chrono::duration<float, std::milli>(end.recording->time - start.recording->time).count();
  return CUDA_SUCCESS;
}

}  // namespace cuspid::cpu::driver
