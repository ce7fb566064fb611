#pragma once

#include <condition_variable>
#include <mutex>

namespace cuspid::cpu::driver {

/// Guards all of the driver's state. Entry points and queued work hold it, and let go of it only to wait or
/// to run something long.
inline constinit std::mutex driver_mutex;

class Unlocked {
 public:
  Unlocked() { driver_mutex.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { driver_mutex.lock(); }
};

/// Lets go of the driver's mutex until `is_met()`.
template <class Predicate>
void wait_until(std::condition_variable& changed, Predicate is_met) {
  std::unique_lock lock(driver_mutex, std::adopt_lock);
  changed.wait(lock, is_met);
  static_cast<void>(lock.release());
}

}  // namespace cuspid::cpu::driver
