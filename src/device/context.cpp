#include "cuspid/context.hpp"

#include "base/context_state.hpp"
#include "cuspid/device.hpp"
#include "device/wait.hpp"

namespace cuspid {

std::optional<Context> Context::current() {
  CUcontext handle = detail::current_context_handle();
  if (handle == nullptr) return std::nullopt;
  return detail::find_context(handle);
}

Context Context::from_native(CUcontext context) {
  if (context == nullptr) throw std::invalid_argument("a context handle must not be null");
  return detail::find_context(context);
}

Device Context::device() const { return Device(state().device); }

std::optional<Context> Context::set_current() const {
  CUcontext handle = checked_native();
  auto previous = current();
  CUSPID_CU(cuCtxSetCurrent, handle);
  return previous;
}

void Context::sync() const {
  const detail::ContextScope scope(*this);
  if (detail::waits_are_interruptible() && driver_version() >= Version{12, 5}) {
    const Event end_of_work(*this);
    CUSPID_CU(cuCtxRecordEvent, native(), end_of_work.native());
    detail::poll_event(end_of_work.native(), true);
  }
  CUSPID_CU(cuCtxSynchronize, );
}

void Context::close() {
  if (!is_closed() && native() == detail::current_context_handle()) {
    throw std::runtime_error(
        "a Context cannot be closed while it is current; make another one current first");
  }
  Handle::close();
}

}  // namespace cuspid
