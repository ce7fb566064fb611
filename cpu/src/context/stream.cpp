#include "context/stream.hpp"

#include <algorithm>

#include "context/capture.hpp"
#include "context/hook.hpp"
#include "driver/entry.hpp"

namespace cuspid::cpu::driver {
namespace {

class HostTask final : public Task {
 public:
  HostTask(CUhostFn function, void* data) : function_(function), data_(data) {
    require(function != nullptr, "the host function is null");
  }

  [[nodiscard]] CUgraphNodeParams node_params() const override {
    CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_HOST};
    params.host = {.fn = function_, .userData = data_};
    return params;
  }

  void run(Context& /*context*/) const override { call_back(function_, data_); }

 private:
  CUhostFn function_;
  void* data_;
};

/// The end of a stream's work, for a caller that waits for it or asks about it.
Point observed_tail(CUstream handle, const char* action) {
  Stream& stream = stream_for_work(handle);
  refuse_if_capturing(stream, action);
  check_unsafe_call(action);
  return enqueue(stream, {});
}

/// A GPU's driver refuses some questions about a capturing stream, though not all.
Stream& uncaptured_stream(CUstream handle) {
  Stream& stream = find_stream(handle);
  refuse_if_capturing(stream, "asking for a stream's flags, id or device");
  return stream;
}

}  // namespace

void Task::enqueue_on(Stream& stream) const {
  enqueue(stream, [task = shared_from_this(), &context = *stream.context] { task->run(context); });
}

SharedTask make_host_task(CUhostFn function, void* data) {
  return std::make_shared<HostTask>(function, data);
}

Stream& find_stream(CUstream handle) {
  if (handle == nullptr) handle = null_stream_is_per_thread() ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) return get<Stream>(handle);
  Context& context = current_context();
  auto& stream = handle == CU_STREAM_LEGACY ? context.legacy_stream
                                            : context.per_thread_streams[std::this_thread::get_id()];
  if (stream == nullptr) stream = std::make_shared<Stream>(context.shared_from_this());
  return *stream;
}

Stream& stream_for_work(CUstream handle) {
  Stream& stream = find_stream(handle);
  stream.context->check();
  check_capture_allows(stream);
  return stream;
}

void submit(Stream& stream, SharedTask task) {
  if (stream.capture) return stream.capture->record(stream, std::move(task));
  task->enqueue_on(stream);
}

void synchronize(Context& context) {
  const auto kept = context.shared_from_this();
  refuse_if_capturing(context, "waiting for a context");
  drain(context);
  Hook<HostHasWaited>::run_all();
  context.check();
}

CPU_ENTRY(cuStreamCreateWithPriority, 5050, CUstream* handle, unsigned flags, int priority) {
  Context& context = current_context();
  require(flags <= CU_STREAM_NON_BLOCKING, "the stream flags ", flags, " are unknown");
  CUstream& result = at(handle);
  result = create_in<Stream>(context, flags, std::clamp(priority, most_urgent_priority, 0)).handle();
}

CPU_ENTRY(cuStreamCreate, 2000, CUstream* handle, unsigned flags) {
  cuStreamCreateWithPriority_v5050(handle, flags, 0);
}

CPU_ENTRY(cuStreamDestroy, 4000, CUstream handle) {
  Stream& stream = get<Stream>(handle);
  if (stream.capture && stream.capture->began_on(stream)) stream.capture->close();
  destroy_child(stream);
}

CPU_QUERY(cuStreamQuery, 2000, CUstream handle) {
  return observed_tail(handle, "querying a stream").is_reached() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CPU_ENTRY(cuStreamSynchronize, 2000, CUstream handle) {
  finish(observed_tail(handle, "waiting for a stream"));
  Hook<HostHasWaited>::run_all();
}

CPU_ENTRY(cuStreamGetFlags, 5050, CUstream handle, unsigned* flags) {
  at(flags) = uncaptured_stream(handle).flags;
}

CPU_ENTRY(cuStreamGetPriority, 5050, CUstream handle, int* priority) {
  at(priority) = find_stream(handle).priority;
}

CPU_ENTRY(cuStreamGetId, 12000, CUstream handle, unsigned long long* id) {
  at(id) = uncaptured_stream(handle).id();
}

CPU_ENTRY(cuStreamGetDevice, 12080, CUstream handle, CUdevice* device) {
  at(device) = uncaptured_stream(handle).context->device;
}

CPU_ENTRY(cuStreamGetCtx, 9020, CUstream handle, CUcontext* context) {
  at(context) = find_stream(handle).context->handle();
}

CPU_ENTRY(cuStreamGetCtx, 12050, CUstream handle, CUcontext* context, CUgreenCtx* green) {
  store_if_asked(context, find_stream(handle).context->handle());
  store_if_asked(green, nullptr);
}

CPU_ENTRY(cuLaunchHostFunc, 10000, CUstream handle, CUhostFn function, void* data) {
  submit(stream_for_work(handle), make_host_task(function, data));
}

CPU_ENTRY(cuLaunchHostFunc, 13010, CUstream handle, CUhostFn function, void* data, unsigned /*sync_mode*/) {
  cuLaunchHostFunc_v10000(handle, function, data);
}

CPU_ENTRY(cuStreamAddCallback, 5000, CUstream handle, CUstreamCallback callback, void* data, unsigned flags) {
  Stream& stream = stream_for_work(handle);
  refuse_if_capturing(stream, "cuStreamAddCallback");
  require(callback != nullptr && flags == 0, "the callback must not be null, and the flags must be 0");
  // Unlike other work, it also runs after a fault, to report it.
  enqueue(
      stream,
      [=, &context = *stream.context] {
        auto call = [&, status = context.fault ? context.fault->status : CUDA_SUCCESS] {
          callback(handle, status, data);
        };
        call_back([](void* closure) { (*static_cast<decltype(call)*>(closure))(); }, &call);
      },
      {}, AfterFault::run);
}

}  // namespace cuspid::cpu::driver
