#pragma once

#include <cuda.h>

#include <memory>
#include <string>

namespace cuspid::cpu::driver {

struct Context;
struct Stream;

/// Work that goes on a stream or into a graph node. It is checked when it is made and never changes, so
/// graphs, their copies and their launches share it.
class Task : public std::enable_shared_from_this<Task> {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  /// The node that stands for this work. Its pointers last as long as the task.
  [[nodiscard]] virtual CUgraphNodeParams node_params() const = 0;

  /// Says more than the type does, for drawings.
  [[nodiscard]] virtual std::string label() const { return {}; }

  /// Whether an instantiated graph may swap it for `other`, which is of the same type.
  [[nodiscard]] virtual bool can_become(const Task& /*other*/) const { return true; }

  /// Queues a call of `run`, unless overridden by work that takes effect when it is queued.
  virtual void enqueue_on(Stream& stream) const;

  /// Starts with the driver's mutex held. A Failure becomes the context's fault.
  virtual void run(Context& /*context*/) const {}
};

using SharedTask = std::shared_ptr<const Task>;

SharedTask make_host_task(CUhostFn function, void* data);

}  // namespace cuspid::cpu::driver
