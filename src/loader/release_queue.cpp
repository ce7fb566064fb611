#include "loader/release_queue.hpp"

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <optional>
#include <thread>
#include <vector>

#include "loader/entries/device.hpp"
#include "os/process.hpp"

namespace cuspid::detail {
namespace {

using Clock = std::chrono::steady_clock;

// The pause grows with the number of retries, which so take a small part of the thread's time.
constexpr std::chrono::milliseconds shortest_retry_pause{1};
constexpr std::chrono::microseconds pause_for_each_retry{20};
constexpr std::chrono::milliseconds longest_pause_wait{200};

class ReleaseQueue {
 public:
  static ReleaseQueue& get() {
    static auto& queue = *new ReleaseQueue;
    return queue;
  }

  void push(Owner owner, bool is_retry) {
    const std::scoped_lock lock(mutex_);
    (is_retry ? retries_ : ready_).push_back(std::move(owner));
    if (!std::exchange(has_thread_, true)) {
      std::thread([this] { run(); }).detach();
      // The driver must not be taken down under a release.
      std::atexit([] {
        if (!get().was_forked()) get().stop();
      });
    }
    // Waking the thread costs microseconds, and it is about to wake by itself if there were retries already.
    if (!is_retry || retries_.size() == 1) has_work_.notify_one();
  }

  std::unique_lock<std::mutex> pause() {
    std::unique_lock gate(gate_);
    std::unique_lock lock(mutex_);
    is_idle_.wait_for(lock, longest_pause_wait, [this] { return !is_releasing_; });
    return gate;
  }

 private:
  [[nodiscard]] bool was_forked() const { return process_ != os::process_id(); }
  void stop() { pause().release(); }

  [[noreturn]] void run() {
    for (;;) {
      std::vector<Owner> batch = take_batch();
      for (Owner& owner : batch) release(owner);
    }
  }

  std::vector<Owner> take_batch() {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [this] { return !ready_.empty() || !retries_.empty(); });
    if (!retries_.empty() && !next_retry_)
      next_retry_ = Clock::now() + shortest_retry_pause + retries_.size() * pause_for_each_retry;
    if (next_retry_) has_work_.wait_until(lock, *next_retry_, [this] { return !ready_.empty(); });
    std::vector<Owner> batch = std::exchange(ready_, {});
    if (next_retry_ && Clock::now() >= *next_retry_) {
      for (Owner& owner : std::exchange(retries_, {})) batch.push_back(std::move(owner));
      next_retry_.reset();
    }
    return batch;
  }

  void release(Owner& owner) {
    {
      const std::scoped_lock lock(gate_, mutex_);
      is_releasing_ = true;
    }
    if (!driver_is_gone()) {
      const RelaxedCaptureScope relaxed;
      owner.reset();
    }
    const std::scoped_lock lock(mutex_);
    is_releasing_ = false;
    is_idle_.notify_all();
  }

  std::mutex gate_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable is_idle_;
  std::vector<Owner> ready_;
  std::vector<Owner> retries_;
  std::optional<Clock::time_point> next_retry_;
  bool has_thread_ = false;
  bool is_releasing_ = false;
  int process_ = os::process_id();
};

}  // namespace

void release_later(Owner owner) { ReleaseQueue::get().push(std::move(owner), false); }
void retry_release_later(Owner owner) { ReleaseQueue::get().push(std::move(owner), true); }
std::unique_lock<std::mutex> pause_releases() { return ReleaseQueue::get().pause(); }

}  // namespace cuspid::detail
