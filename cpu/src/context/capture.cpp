#include "context/capture.hpp"

#include <algorithm>

#include "driver/entry.hpp"

namespace cuspid::cpu::driver {
namespace {

auto& open_captures = *new std::vector<Capture*>;
constinit thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

template <class Predicate>
Capture* capture_with_stream(Predicate matches) {
  const auto found = std::ranges::find_if(open_captures, [&](const Capture* capture) {
    return std::ranges::any_of(capture->streams(), [&](const auto& stream) { return matches(*stream); });
  });
  return found != open_captures.end() ? *found : nullptr;
}

Capture* capture_in(const Context& context) {
  return capture_with_stream([&](const Stream& stream) { return stream.context.get() == &context; });
}

/// A capture that work on `stream` would depend on, if that is the legacy default stream.
Capture* implicated_capture(const Stream& stream) {
  if (!stream.is_legacy()) return nullptr;
  return capture_with_stream(
      [&](const Stream& other) { return other.context == stream.context && other.is_blocking(); });
}

bool forbids_unsafe_calls(const Capture& capture) {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
  if (capture.began_on_this_thread()) return capture.mode() != CU_STREAM_CAPTURE_MODE_RELAXED;
  return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture.mode() == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

}  // namespace

void Frontier::add(const CUgraphNode* more_nodes, const CUgraphEdgeData* more_edges, std::size_t count) {
  std::unordered_set known(nodes.begin(), nodes.end());
  for (std::size_t i = 0; i < count; ++i) {
    if (!known.insert(more_nodes[i]).second) continue;
    nodes.push_back(more_nodes[i]);
    edges.push_back(more_edges != nullptr ? more_edges[i] : CUgraphEdgeData{});
  }
}

void Capture::begin(Stream& origin, Frontier frontier) {
  open_captures.push_back(this);
  join(origin);
  origin.frontier = std::move(frontier);
}

void Capture::join(Stream& stream) {
  streams_.push_back(stream.shared_from_this());
  stream.capture = shared_from_this();
}

void Capture::close() {
  const auto kept = shared_from_this();
  std::erase(open_captures, this);
  for (const auto& stream : std::exchange(streams_, {})) {
    stream->capture.reset();
    stream->frontier = {};
  }
  let_go();
}

void Capture::record(Stream& stream, SharedTask task) {
  stream.frontier = {{add_node(std::move(task), stream.frontier)}, {CUgraphEdgeData{}}};
}

void Capture::invalidate(const std::string& reason) {
  if (!invalidation_) invalidation_ = reason;
}

void Capture::check() const {
  if (invalidation_) {
    fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error invalidated the capture: ", *invalidation_);
  }
}

void spoil(Capture& capture, CUresult status, const std::string& reason) {
  capture.invalidate(reason);
  fail(status, reason);
}

void check_capture_allows(const Stream& stream) {
  if (stream.capture) stream.capture->check();
  if (Capture* capture = implicated_capture(stream)) {
    spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
          "the legacy default stream cannot be used while a blocking stream is capturing");
  }
}

void refuse_if_capturing(const Stream& stream, const char* action) {
  if (!stream.capture) return;
  spoil(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
        text_of(action, " is not permitted while the stream is capturing"));
}

void refuse_if_capturing(const Context& context, const char* action) {
  if (Capture* capture = capture_in(context)) {
    spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
          text_of(action, " is not permitted while one of its streams is capturing"));
  }
}

void check_unsafe_call(const char* action) {
  for (Capture* capture : open_captures) {
    if (!forbids_unsafe_calls(*capture)) continue;
    spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
          text_of(action, " is not permitted during a capture, unless its mode is relaxed"));
  }
}

void abandon_captures(const Context& context) {
  while (Capture* capture = capture_in(context)) capture->close();
}

CPU_ENTRY(cuThreadExchangeStreamCaptureMode, 10010, CUstreamCaptureMode* mode) {
  require(at(mode) <= CU_STREAM_CAPTURE_MODE_RELAXED, "there is no capture mode ", *mode);
  std::swap(*mode, thread_mode);
}

CPU_ENTRY(cuStreamIsCapturing, 10000, CUstream handle, CUstreamCaptureStatus* status) {
  at(status) = capture_status(find_stream(handle));
}

CUstreamCaptureStatus capture_status(const Stream& stream) {
  if (implicated_capture(stream) != nullptr) {
    fail(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
         "a blocking stream is capturing, so the legacy one has no status");
  }
  if (!stream.capture) return CU_STREAM_CAPTURE_STATUS_NONE;
  return stream.capture->is_invalidated() ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                          : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

}  // namespace cuspid::cpu::driver
