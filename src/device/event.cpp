#include "cuspid/event.hpp"

#include "base/context_state.hpp"
#include "cuspid/device.hpp"
#include "cuspid/error.hpp"
#include "device/event_state.hpp"
#include "device/wait.hpp"

namespace cuspid {
namespace {

Event make_event(const Context& context, const EventOptions& options) {
  if (options.ipc_enabled && options.timing_enabled) throw TypeMismatch("an IPC event cannot use timing");
  unsigned flags = options.timing_enabled ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING;
  if (options.blocking_sync) flags |= CU_EVENT_BLOCKING_SYNC;
  if (options.ipc_enabled) flags |= CU_EVENT_INTERPROCESS;
  const detail::ContextScope scope(context);
  auto state = std::make_shared<detail::EventState>(context, options);
  CUevent handle = nullptr;
  CUSPID_CU(cuEventCreate, &handle, flags);
  state->handle = handle;
  return {std::move(state), handle};
}

}  // namespace

Event::Event(const Context& context, const EventOptions& options) : Event(make_event(context, options)) {}

void Event::sync() const {
  if (detail::waits_are_interruptible()) detail::poll_event(checked_native(), !options().blocking_sync);
  CUSPID_CU(cuEventSynchronize, checked_native());
}

bool Event::is_done() const {
  return detail::is_ready(CUSPID_CU_STATUS(cuEventQuery, checked_native()), "cuEventQuery");
}

float Event::operator-(const Event& start) const {
  if (!options().timing_enabled || !start.options().timing_enabled) {
    throw std::runtime_error(
        "both events must be created with timing enabled: set timing_enabled in their options");
  }
  float milliseconds = 0;
  const CUresult status = CUSPID_CU_STATUS(cuEventElapsedTime, &milliseconds, start.native(), native());
  if (status == CUDA_ERROR_INVALID_HANDLE) {
    throw std::runtime_error("both events must be recorded, in one context, before their times are compared");
  }
  if (!detail::is_ready(status, "cuEventElapsedTime")) {
    throw std::runtime_error("one of the events has not completed yet; sync() the later one first");
  }
  return milliseconds;
}

const EventOptions& Event::options() const { return state().options; }
Context Event::context() const { return state().context; }
Device Event::device() const { return state().context.device(); }

}  // namespace cuspid
