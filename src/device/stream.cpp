#include "cuspid/stream.hpp"

#include <cstdlib>

#include "base/capture.hpp"
#include "base/per_device.hpp"
#include "base/stream_state.hpp"
#include "cuspid/device.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "device/wait.hpp"
#include "os/process.hpp"

namespace cuspid {
namespace {

Stream make_stream(const Context& context, const StreamOptions& options) {
  if (!options.nonblocking && context.is_green())
    throw std::invalid_argument("a stream of a green context must be non-blocking");
  const detail::ContextScope scope(context);
  int least = 0;
  int greatest = 0;
  CUSPID_CU(cuCtxGetStreamPriorityRange, &least, &greatest);
  const int priority = options.priority.value_or(least);
  if (priority < greatest || priority > least) {  // The driver would clamp it without telling us.
    fail<std::invalid_argument>("stream priority ", priority, " is out of range [", greatest, ", ", least,
                                "]");
  }
  auto state = std::make_shared<detail::StreamState>(context);
  CUstream handle = nullptr;
  CUSPID_CU(cuStreamCreateWithPriority, &handle,
            options.nonblocking ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT, priority);
  state->owned = handle;
  state->is_nonblocking = options.nonblocking;
  return {std::move(state), handle};
}

const Stream& make_default_stream(CUstream handle) {
  return *new Stream(detail::immortal(*new detail::StreamState), handle);
}

void record_on(const Stream& stream, const Event& event) {
  const detail::StreamScope scope(stream);
  CUSPID_CU(cuEventRecord, event.checked_native(), scope.handle());
}

}  // namespace

Stream::Stream(const Context& context, const StreamOptions& options)
    : Stream(make_stream(context, options)) {}

Stream Stream::from_native(CUstream stream, Owner owner) {
  return {std::make_shared<detail::StreamState>(std::nullopt, std::move(owner)), stream};
}

const Stream& Stream::legacy_default() noexcept {
  static const Stream& stream = make_default_stream(CU_STREAM_LEGACY);
  return stream;
}

const Stream& Stream::per_thread_default() noexcept {
  static const Stream& stream = make_default_stream(CU_STREAM_PER_THREAD);
  return stream;
}

const Stream& Stream::default_stream() {
  const auto setting = os::environment("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM");
  return setting && std::strtol(setting->c_str(), nullptr, 10) != 0 ? per_thread_default() : legacy_default();
}

Stream Stream::bound() const {
  if (state().context || !is_default()) return *this;
  return {std::make_shared<detail::StreamState>(context(), state().owner), native()};
}

void Stream::sync() const {
  const detail::StreamScope scope(*this);
  if (!detail::waits_are_interruptible()) return CUSPID_CU(cuStreamSynchronize, scope.handle());
  // An event ends the wait even if other threads keep the stream busy.
  if (!detail::spin_on_stream(scope.handle())) return record().sync();
  // A default stream that is not bound shares its state between devices.
  const std::uint64_t frees = detail::pool_frees.load(std::memory_order_relaxed);
  if (has_own_context() && state().pool_frees_at_last_sync.load(std::memory_order_relaxed) == frees) return;
  state().pool_frees_at_last_sync.store(frees, std::memory_order_relaxed);
  CUSPID_CU(cuStreamSynchronize, scope.handle());
}

bool Stream::is_done() const {
  const detail::StreamScope scope(*this);
  return detail::is_ready(CUSPID_CU_STATUS(cuStreamQuery, scope.handle()), "cuStreamQuery");
}

void Stream::record(const Event& event) const {
  if (event.options().ipc_enabled)
    throw TypeMismatch("an IPC event cannot be recorded again; record a new one");
  record_on(*this, event);
}

Event Stream::record(const EventOptions& options) const {
  Event event(context(), options);
  record_on(*this, event);
  return event;
}

void Stream::wait(const Event& event) const {
  const detail::StreamScope scope(*this);
  CUSPID_CU(cuStreamWaitEvent, scope.handle(), event.checked_native(), CU_EVENT_WAIT_DEFAULT);
}

void Stream::wait(const Stream& other) const { wait(other.record()); }

bool Stream::is_nonblocking() const {
  if (state().owned != nullptr) return state().is_nonblocking;
  if (is_capturing())
    throw std::runtime_error("asking for a borrowed stream's flags would invalidate its capture");
  const detail::StreamScope scope(*this);
  unsigned flags = 0;
  CUSPID_CU(cuStreamGetFlags, scope.handle(), &flags);
  return (flags & CU_STREAM_NON_BLOCKING) != 0;
}

int Stream::priority() const {
  const detail::StreamScope scope(*this);
  int priority = 0;
  CUSPID_CU(cuStreamGetPriority, scope.handle(), &priority);
  return priority;
}

bool Stream::is_capturing() const {
  const detail::StreamScope scope(*this);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUSPID_CU(cuStreamIsCapturing, scope.handle(), &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

Context Stream::context() const {
  if (state().context) return *state().context;
  if (is_default()) return detail::find_context(detail::default_stream_context(state()));
  CUcontext handle = nullptr;
  CUSPID_CU(cuStreamGetCtx, native(), &handle);
  return detail::find_context(handle);
}

Device Stream::device() const { return context().device(); }
bool Stream::has_own_context() const { return state().context.has_value(); }
const Owner& Stream::owner() const { return state().owner; }

}  // namespace cuspid
