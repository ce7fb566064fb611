#pragma once

#include <chrono>

#include "context/stream.hpp"

namespace cuspid::cpu::driver {

/// One recording of an event. Waits refer to it, so recording the event again does not affect them.
struct Recording {
  Point point;
  std::chrono::steady_clock::time_point time;
};

struct Event final : Handled<Event, CUevent> {
  static constexpr auto noun = "event";
  static constexpr auto bad_handle = CUDA_ERROR_INVALID_HANDLE;

  Event(std::shared_ptr<Context> owner, unsigned creation_flags)
      : context(std::move(owner)), flags(creation_flags) {}

  const std::shared_ptr<Context> context;
  const unsigned flags;
  std::shared_ptr<Recording> recording;  ///< Null until the event is recorded outside a capture.
  std::shared_ptr<Capture> capture;      ///< Set if it was last recorded inside one.
  Frontier frontier;
};

/// Records an event, or waits for one.
class EventTask final : public Task {
 public:
  EventTask(CUgraphNodeType type, CUevent event)
      : type_(type), event_(get<Event>(event).shared_from_this()) {}

  [[nodiscard]] CUgraphNodeParams node_params() const override;
  void enqueue_on(Stream& stream) const override;

 private:
  CUgraphNodeType type_;
  std::shared_ptr<Event> event_;
};

}  // namespace cuspid::cpu::driver
