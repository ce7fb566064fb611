#pragma once

#include <chrono>
#include <memory>

#include "cuspid/system/device.hpp"

struct nvmlEventSet_st;
struct nvmlSystemEventSet_st;

namespace cuspid::system {

struct EventData {
  Device device;
  EventType event_type;
  /// The rest is set for Xid errors only, and `event_data` is then the Xid.
  std::optional<std::uint64_t> event_data;
  std::optional<unsigned> gpu_instance_id;
  std::optional<unsigned> compute_instance_id;
};

/// Collects the events of one device from its construction on.
class CUSPID_API DeviceEvents {
 public:
  DeviceEvents(const Device& device, const std::vector<EventType>& types);

  /// The oldest event. Throws an NvmlError with the code `timeout` if none comes in time.
  [[nodiscard]] EventData wait(std::chrono::milliseconds timeout = {}) const;

 private:
  std::shared_ptr<nvmlEventSet_st> set_;
};

struct CUSPID_API SystemEvent {
  SystemEventType event_type;
  unsigned gpu_id;  ///< Its PCI domain, bus and device, in 16, 8 and 8 bits.

  [[nodiscard]] Device device() const;
};

/// Collects the arrivals and departures of GPUs from its construction on.
class CUSPID_API RegisteredSystemEvents {
 public:
  static constexpr unsigned max_buffer_size = 65536;

  explicit RegisteredSystemEvents(const std::vector<SystemEventType>& types);

  /// Up to `buffer_size` of the oldest events. It times out like DeviceEvents::wait().
  [[nodiscard]] std::vector<SystemEvent> wait(std::chrono::milliseconds timeout = {},
                                              unsigned buffer_size = 1) const;

 private:
  std::shared_ptr<nvmlSystemEventSet_st> set_;
};

}  // namespace cuspid::system
