#include "loader/release_queue.hpp"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <thread>
#include <vector>

#include "loader/entries/device.hpp"

namespace cuspid::detail {
namespace {

constexpr std::chrono::milliseconds retry_period{10};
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
    has_work_.notify_one();
  }

  std::unique_lock<std::mutex> pause() {
    std::unique_lock gate(gate_);
    std::unique_lock lock(mutex_);
    is_idle_.wait_for(lock, longest_pause_wait, [this] { return !is_releasing_; });
    return gate;
  }

 private:
  [[nodiscard]] bool was_forked() const { return process_ != getpid(); }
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
    has_work_.wait_for(lock, retry_period, [this] { return !ready_.empty(); });
    std::vector<Owner> batch = std::exchange(ready_, {});
    for (Owner& owner : std::exchange(retries_, {})) batch.push_back(std::move(owner));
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
  bool has_thread_ = false;
  bool is_releasing_ = false;
  pid_t process_ = getpid();
};

}  // namespace

void release_later(Owner owner) { ReleaseQueue::get().push(std::move(owner), false); }
void retry_release_later(Owner owner) { ReleaseQueue::get().push(std::move(owner), true); }
std::unique_lock<std::mutex> pause_releases() { return ReleaseQueue::get().pause(); }

}  // namespace cuspid::detail
