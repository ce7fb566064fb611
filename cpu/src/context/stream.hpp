#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <vector>

#include "context/context.hpp"
#include "context/task.hpp"

namespace cuspid::cpu::driver {

class Capture;

constexpr int most_urgent_priority = -5;

enum class AfterFault { skip, run };

/// A place in a stream's work. The default one has always been reached.
struct Point {
  std::shared_ptr<Stream> stream;
  std::uint64_t operations = 0;

  [[nodiscard]] bool is_reached() const;
  /// Lets go of the driver's mutex meanwhile.
  void wait() const;
};

/// The nodes that the next captured one follows, in the form that the driver hands out.
struct Frontier {
  std::vector<CUgraphNode> nodes;
  std::vector<CUgraphEdgeData> edges;

  /// Skips the nodes that are already here. `more_edges` may be null.
  void add(const CUgraphNode* more_nodes, const CUgraphEdgeData* more_edges, std::size_t count);
};

struct Stream final : Handled<Stream, CUstream> {
  static constexpr auto noun = "stream";
  static constexpr auto bad_handle = CUDA_ERROR_INVALID_HANDLE;

  struct Operation {
    std::vector<Point> after;
    std::function<void()> run;  ///< Starts under the driver's mutex. May be empty.
    AfterFault after_fault;
  };

  explicit Stream(std::shared_ptr<Context> owner, unsigned creation_flags = CU_STREAM_DEFAULT,
                  int urgency = 0)
      : context(std::move(owner)), flags(creation_flags), priority(urgency) {}

  [[nodiscard]] bool is_legacy() const { return context->legacy_stream.get() == this; }
  [[nodiscard]] bool is_blocking() const { return (flags & CU_STREAM_NON_BLOCKING) == 0; }
  [[nodiscard]] Point tail() { return {shared_from_this(), submitted}; }

  const std::shared_ptr<Context> context;
  const unsigned flags;
  const int priority;

  std::list<Operation> queue;
  std::uint64_t submitted = 0;
  std::uint64_t completed = 0;
  std::condition_variable progress;
  std::multimap<std::uint64_t, std::shared_ptr<Stream>> waiters;  ///< By the `completed` that each waits for.

  std::shared_ptr<Capture> capture;
  Frontier frontier;
};

/// The stream of a handle, which may be one of the default ones.
Stream& find_stream(CUstream handle);

/// The same for new work. Fails if the context has a fault or a capture forbids the stream's use.
Stream& stream_for_work(CUstream handle);

/// What new work on a stream follows besides the stream's own, by the rules of the legacy default stream.
std::vector<Point> implicit_dependencies(const Stream& stream);

/// Queues an operation for a worker thread, whether or not the stream is capturing.
Point enqueue(Stream& stream, std::function<void()> run, std::vector<Point> after = {},
              AfterFault after_fault = AfterFault::skip);

/// Queues a task, or adds it to the stream's capture.
void submit(Stream& stream, SharedTask task);

/// Waits for a point, then fails if its context has a fault.
void finish(const Point& point);

/// Waits for the work that the context has now.
void drain(Context& context);

/// The same with the checks of cuCtxSynchronize.
void synchronize(Context& context);

}  // namespace cuspid::cpu::driver
