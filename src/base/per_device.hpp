#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/context_state.hpp"

namespace cuspid::detail {

/// Points at something that lives as long as the process. Copies of the pointer count no references.
template <class T>
std::shared_ptr<T> immortal(T& object) noexcept {
  return std::shared_ptr<T>(std::shared_ptr<void>(), &object);
}

/// One value for each device, made at its first use and never destroyed. Reading it takes no lock.
template <class T>
class PerDevice {
 public:
  [[nodiscard]] T* find(int device) const noexcept { return values_[device].load(std::memory_order_acquire); }

  template <class Make>
  T& get(int device, const Make& make) {
    if (T* known = find(device)) [[likely]]
      return *known;
    const native::HostUnlocked unlocked;  // The thread that holds the mutex may be waiting in the driver.
    const std::scoped_lock lock(mutex_);
    if (find(device) == nullptr) values_[device].store(new T(make()), std::memory_order_release);
    return *find(device);
  }

 private:
  std::mutex mutex_;
  std::vector<std::atomic<T*>> values_ = std::vector<std::atomic<T*>>(device_count());
};

}  // namespace cuspid::detail
