#include <algorithm>
#include <cstdio>

#include "os/process.hpp"
#include "system/nvml.hpp"

namespace cuspid::system {
namespace {

using std::chrono::milliseconds;

template <class Flag>
std::uint64_t join_flags(const std::vector<Flag>& flags) {
  std::uint64_t mask = 0;
  for (const Flag flag : flags) mask |= static_cast<std::uint64_t>(flag);
  return mask;
}

/// Waits in short steps, so that the host runtime can interrupt it.
template <class Wait>
void wait_in_steps(milliseconds timeout, const Wait& wait) {
  if (timeout.count() < 0) fail<std::invalid_argument>("timeout_ms must be >= 0, got ", timeout.count());
  const auto start = std::chrono::steady_clock::now();
  for (milliseconds left = timeout;;) {
    const nvmlReturn_t status = wait(static_cast<unsigned>(std::min(left, milliseconds(50)).count()));
    left = timeout - std::chrono::floor<milliseconds>(std::chrono::steady_clock::now() - start);
    if (status != NVML_ERROR_TIMEOUT || left.count() <= 0) return nvml::check(status);
    if (const auto check_interrupt = native::host_runtime().check_interrupt) check_interrupt();
  }
}

/// Shares an event set. The child of a fork leaves it to its parent.
template <class Set, class Free>
std::shared_ptr<Set> share_event_set(Set* set, Free free) {
  return {set, [free, creator = os::process_id()](Set* dropped) {
            if (creator == os::process_id()) free(dropped);
          }};
}

}  // namespace

std::vector<EventType> Device::get_supported_event_types() const {
  return nvml::split_flags<EventType>(CUSPID_NVML(DeviceGetSupportedEventTypes).get(handle_));
}

DeviceEvents::DeviceEvents(const Device& device, const std::vector<EventType>& types)
    : set_(share_event_set(CUSPID_NVML(EventSetCreate).get(),
                           [](nvmlEventSet_t set) { CUSPID_NVML(EventSetFree).status(set); })) {
  CUSPID_NVML(DeviceRegisterEvents)(device.native(), join_flags(types), set_.get());
}

EventData DeviceEvents::wait(milliseconds timeout) const {
  nvmlEventData_t event{};
  wait_in_steps(timeout,
                [&](unsigned step) { return CUSPID_NVML(EventSetWait_v2).status(set_.get(), &event, step); });
  if (event.eventType != nvmlEventTypeXidCriticalError)
    return {Device(event.device), EventType{event.eventType}};
  return {Device(event.device), EventType::xid_critical_error, event.eventData, event.gpuInstanceId,
          event.computeInstanceId};
}

Device SystemEvent::device() const {
  std::array<char, NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE> bus_id{};
  std::snprintf(bus_id.data(), bus_id.size(), NVML_DEVICE_PCI_BUS_ID_FMT, gpu_id >> 16, gpu_id >> 8 & 0xff,
                gpu_id & 0xff);
  return Device::from_pci_bus_id(bus_id.data());
}

RegisteredSystemEvents::RegisteredSystemEvents(const std::vector<SystemEventType>& types) {
  nvmlSystemEventSetCreateRequest_t creation{nvmlSystemEventSetCreateRequest_v1};
  CUSPID_NVML(SystemEventSetCreate)(&creation);
  set_ = share_event_set(creation.set, [](nvmlSystemEventSet_t set) {
    nvmlSystemEventSetFreeRequest_t request{nvmlSystemEventSetFreeRequest_v1, set};
    CUSPID_NVML(SystemEventSetFree).status(&request);
  });
  nvmlSystemRegisterEventRequest_t request{nvmlSystemRegisterEventRequest_v1, join_flags(types), set_.get()};
  CUSPID_NVML(SystemRegisterEvents)(&request);
}

std::vector<SystemEvent> RegisteredSystemEvents::wait(milliseconds timeout, unsigned buffer_size) const {
  if (buffer_size < 1 || buffer_size > max_buffer_size)
    fail<std::invalid_argument>("buffer_size must be in [1, ", max_buffer_size, "], got ", buffer_size);
  std::vector<nvmlSystemEventData_v1_t> buffer(buffer_size);
  nvmlSystemEventSetWaitRequest_t request{};
  wait_in_steps(timeout, [&](unsigned step) {
    request = {nvmlSystemEventSetWaitRequest_v1, step, set_.get(), buffer.data(), buffer_size};
    return CUSPID_NVML(SystemEventSetWait).status(&request);
  });
  buffer.resize(std::min(request.numEvent, buffer_size));
  std::vector<SystemEvent> events;
  events.reserve(buffer.size());
  for (const auto& event : buffer) events.push_back({SystemEventType{event.eventType}, event.gpuId});
  return events;
}

}  // namespace cuspid::system
