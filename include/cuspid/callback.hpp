#pragma once

#include <exception>
#include <functional>
#include <future>

#include "cuspid/event.hpp"
#include "cuspid/stream.hpp"

namespace cuspid {

/// Host work in the order of a stream or a graph. It runs on a thread of the driver, holds up the work behind
/// it, and must not call CUDA. What it captures is destroyed on another thread, and so may own CUDA objects.
using HostFunction = std::function<void()>;

/// A HostFunction made of a C function and its argument.
struct CFunction {
  void (*function)(void*);
  void* data = nullptr;
  Owner owner = nullptr;  ///< Keeps both alive.

  void operator()() const { function(data); }
};

/// Runs `function` after the work queued on `stream`, unless that work faults. On a capturing stream it
/// becomes a node of the graph.
CUSPID_API void enqueue_callback(const Stream& stream, HostFunction function);

/// Receives what a HostFunction throws, on the thread that ran it. The first one writes to stderr.
using CallbackErrorHandler = void (*)(const std::exception_ptr& error) noexcept;
/// Returns the previous handler.
CUSPID_API CallbackErrorHandler set_callback_error_handler(CallbackErrorHandler handler) noexcept;

/// Is told that work has ended, with null or with the Error of its fault. The rules of a HostFunction apply.
using Notification = std::function<void(const std::exception_ptr& fault)>;

/// Calls `notify` exactly once, when the work queued so far has ended. No thread polls meanwhile.
CUSPID_API void when_done(const Stream& stream, Notification notify);
CUSPID_API void when_done(const Event& event, Notification notify);

/// As when_done(), with a future that becomes ready.
CUSPID_API std::future<void> completion(const Stream& stream);
CUSPID_API std::future<void> completion(const Event& event);

/// Blocks until the callbacks that have been queued have run, those of launched graphs too. It passes over a
/// stream that has faulted, and says on stderr if it takes long. The process does this as it exits.
CUSPID_API void wait_for_callbacks();

}  // namespace cuspid
