#include "context/context.hpp"

#include <array>

#include "context/capture.hpp"
#include "context/device.hpp"
#include "context/hook.hpp"
#include "context/stream.hpp"
#include "driver/entry.hpp"

namespace cuspid::cpu::driver {
namespace {

// Of a fixed size so that it needs no destructor: other destructors of a thread still call the driver.
struct ContextStack {
  std::array<CUcontext, 256> handles;
  std::size_t depth;

  [[nodiscard]] CUcontext top() const { return depth > 0 ? handles[depth - 1] : nullptr; }
  void push(CUcontext handle) {
    if (depth == handles.size()) fail(CUDA_ERROR_OUT_OF_MEMORY, "a thread can stack ", depth, " contexts");
    handles[depth++] = handle;
  }
};
constinit thread_local ContextStack context_stack{};

struct Primary {
  Context* context = nullptr;
  int references = 0;
};
auto& primaries = *new std::map<CUdevice, Primary>;

Context& bound_context() {
  if (context_stack.top() == nullptr) fail(CUDA_ERROR_INVALID_CONTEXT, "the thread has no current context");
  Context* context = current_context_if_any();
  if (context == nullptr) fail(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the current context has been destroyed");
  return *context;
}

void deactivate(Context& context) {
  drain(context);
  abandon_captures(context);
  for (const Object* child : std::exchange(context.children, {})) withdraw(*child);
  Hook<ContextEnds>::run_all({context});
  context.legacy_stream.reset();
  context.per_thread_streams.clear();
  context.peers.clear();
  context.fault.reset();
  context.is_active = false;
  ++context.resets;
}

unsigned checked_context_flags(unsigned flags) {
  require((flags & ~CU_CTX_FLAGS_MASK) == 0, "the context flags ", flags, " are unknown");
  return flags;
}

}  // namespace

Context* current_context_if_any() {
  Context* context = find<Context>(context_stack.top());
  return context != nullptr && context->is_active ? context : nullptr;
}

Context& current_context() {
  Context& context = bound_context();
  context.check();
  return context;
}

Context& context_or_current(CUcontext handle) {
  return handle != nullptr ? get<Context>(handle) : current_context();
}

Context& primary_context(CUdevice device) {
  Context*& context = primaries[checked_device(device)].context;
  if (context == nullptr) {
    context = &create<Context>(device, 0U);
    context->is_active = false;
  }
  return *context;
}

CPU_ENTRY(cuDevicePrimaryCtxRetain, 7000, CUcontext* handle, CUdevice device) {
  Context& context = primary_context(device);
  at(handle) = context.handle();
  context.is_active = true;
  ++primaries[device].references;
}

CPU_ENTRY(cuDevicePrimaryCtxRelease, 11000, CUdevice device) {
  Primary& primary = primaries[checked_device(device)];
  if (primary.references == 0) fail(CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
  if (--primary.references == 0) deactivate(*primary.context);
}

CPU_ENTRY(cuDevicePrimaryCtxReset, 11000, CUdevice device) { deactivate(primary_context(device)); }

CPU_ENTRY(cuDevicePrimaryCtxSetFlags, 11000, CUdevice device, unsigned flags) {
  primary_context(device).flags = checked_context_flags(flags);
}

CPU_ENTRY(cuDevicePrimaryCtxGetState, 7000, CUdevice device, unsigned* flags, int* active) {
  const Context& context = primary_context(device);
  at(flags) = context.flags;
  at(active) = context.is_active;
}

CPU_ENTRY(cuCtxCreate, 3020, CUcontext* handle, unsigned flags, CUdevice device) {
  CUcontext& result = at(handle);
  result = create<Context>(checked_device(device), checked_context_flags(flags)).handle();
  context_stack.push(result);
}

CPU_ENTRY(cuCtxCreate, 11040, CUcontext* handle, CUexecAffinityParam* /*affinities*/, int count,
          unsigned flags, CUdevice device) {
  if (count != 0) unsupported("execution affinity");
  cuCtxCreate_v3020(handle, flags, device);
}

CPU_ENTRY(cuCtxCreate, 12050, CUcontext* handle, CUctxCreateParams* extra, unsigned flags, CUdevice device) {
  if (extra != nullptr && extra->cigParams != nullptr) unsupported("contexts shared with graphics");
  cuCtxCreate_v11040(handle, nullptr, extra != nullptr ? extra->numExecAffinityParams : 0, flags, device);
}

CPU_ENTRY(cuCtxDestroy, 4000, CUcontext handle) {
  require(handle != nullptr, "the context is null");
  const auto context = get<Context>(handle).shared_from_this();
  if (context.get() == primaries[context->device].context) {
    fail(CUDA_ERROR_INVALID_CONTEXT, "a primary context is released, not destroyed");
  }
  deactivate(*context);
  withdraw(*context);
  if (context_stack.top() == handle) --context_stack.depth;
}

CPU_ENTRY(cuCtxGetCurrent, 4000, CUcontext* handle) { at(handle) = context_stack.top(); }

CPU_ENTRY(cuCtxPushCurrent, 4000, CUcontext handle) {
  require(handle != nullptr, "the context is null");
  context_stack.push(get<Context>(handle).handle());
}

CPU_ENTRY(cuCtxPopCurrent, 4000, CUcontext* handle) {
  if (context_stack.depth == 0) fail(CUDA_ERROR_INVALID_CONTEXT, "the thread has no current context");
  store_if_asked(handle, context_stack.top());
  --context_stack.depth;
}

CPU_ENTRY(cuCtxSetCurrent, 4000, CUcontext handle) {
  if (handle != nullptr) get<Context>(handle);
  if (context_stack.depth > 0) --context_stack.depth;
  if (handle != nullptr) context_stack.push(handle);
}

CPU_ENTRY(cuCtxGetDevice, 13000, CUdevice* device, CUcontext handle) {
  at(device) = (handle != nullptr ? get<Context>(handle) : bound_context()).device;
}

CPU_ENTRY(cuCtxGetDevice, 2000, CUdevice* device) { cuCtxGetDevice_v13000(device, nullptr); }
CPU_ENTRY(cuCtxGetFlags, 7000, unsigned* flags) { at(flags) = bound_context().flags; }
CPU_ENTRY(cuCtxSetFlags, 12010, unsigned flags) { bound_context().flags = checked_context_flags(flags); }

CPU_ENTRY(cuCtxGetId, 12000, CUcontext handle, unsigned long long* id) {
  const Context& context = handle != nullptr ? get<Context>(handle) : bound_context();
  if (!context.is_active) fail(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context has been destroyed");
  at(id) = context.id() + (context.resets << 48);  // A reset makes another context under the same handle.
}

CPU_ENTRY(cuCtxGetApiVersion, 3020, CUcontext handle, unsigned* version) {
  context_or_current(handle);
  at(version) = 3020;
}

CPU_ENTRY(cuCtxGetStreamPriorityRange, 5050, int* least, int* greatest) {
  bound_context();
  store_if_asked(least, 0);
  store_if_asked(greatest, most_urgent_priority);
}

CPU_ENTRY(cuCtxSynchronize, 13000, CUcontext handle) { synchronize(context_or_current(handle)); }
CPU_ENTRY(cuCtxSynchronize, 2000, void) { synchronize(current_context()); }

CPU_ENTRY(cuCtxEnablePeerAccess, 4000, CUcontext peer, unsigned flags) {
  Context& context = current_context();
  require(flags == 0, "the flags are ", flags, ", but must be 0");
  if (get<Context>(peer).device == context.device) {
    fail(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "both contexts are on device ", context.device);
  }
  if (!context.peers.insert(peer).second) fail(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
}

CPU_ENTRY(cuCtxDisablePeerAccess, 4000, CUcontext peer) {
  if (current_context().peers.erase(get<Context>(peer).handle()) == 0)
    fail(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
}

}  // namespace cuspid::cpu::driver
