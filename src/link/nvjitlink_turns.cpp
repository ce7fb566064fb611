#include "link/nvjitlink_turns.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "os/process.hpp"

namespace cuspid::detail {
namespace {

constexpr std::size_t link_stack_bytes = 64 << 20;
constexpr unsigned most_parallel_links = 16;

/// Runs jobs in order, always on the same thread. It must never be destroyed.
class LastingThread {
 public:
  enum class Wait { always, if_idle };

  void run(std::function<void()> job, Wait wait) {
    std::unique_lock lock(mutex_);
    if (queued_ == 0 && !os::Thread([this] { serve(); }, link_stack_bytes).has_started())
      throw std::runtime_error(
          "the linker needs a thread, but the process is at its limit of threads or memory");
    jobs_.push_back(std::move(job));
    const std::size_t number = ++queued_;
    changed_.notify_all();
    if (wait == Wait::always || done_ + 1 == number) changed_.wait(lock, [&] { return done_ >= number; });
  }

  bool is_idle() {
    const std::scoped_lock lock(mutex_);
    return done_ == queued_;
  }

 private:
  [[noreturn]] void serve() {
    for (std::unique_lock lock(mutex_);; ++done_, changed_.notify_all()) {
      changed_.wait(lock, [this] { return !jobs_.empty(); });
      const std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      job();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  std::size_t queued_ = 0, done_ = 0;
};

struct LinkThreads {
  const std::size_t parallel;  // The threads after the first.
  const bool lock_was_lost_in_a_fork = false;
  std::vector<LastingThread> all = std::vector<LastingThread>(1 + parallel);
  std::atomic<bool> first_keeps_the_lock = false;
  std::atomic<std::size_t> choices = 0;
  std::shared_mutex gate{};

  /// In rotation, as a link that has just begun leaves its thread idle between calls.
  std::size_t choose() {
    for (std::size_t tries = 0;; ++tries) {
      const std::size_t index = 1 + choices++ % parallel;
      if (tries == parallel || all[index].is_idle()) return index;
    }
  }

  LastingThread& instead_of(std::size_t index) { return all[first_keeps_the_lock ? 0 : index]; }

  nvJitLinkResult call_on(std::size_t index, const LinkTurns::Call& call) {
    if (lock_was_lost_in_a_fork) {
      throw std::runtime_error(
          "nvJitLink cannot link in a process that was forked after it had refused an input; start this "
          "process with 'spawn'");
    }
    nvJitLinkResult status = NVJITLINK_SUCCESS;
    std::exception_ptr error;
    const auto job = [&] {
      try {
        status = call();
      } catch (...) {
        error = std::current_exception();
      }
    };
    instead_of(index).run(job, LastingThread::Wait::always);
    if (error) std::rethrow_exception(error);
    return status;
  }
};

LinkThreads& link_threads() {
  static auto* threads =
      new LinkThreads{std::clamp(std::thread::hardware_concurrency(), 2U, most_parallel_links)};
  [[maybe_unused]] static const bool follows_forks = [] {
    os::on_fork_in_child([] {
      threads = new LinkThreads{threads->parallel,
                                threads->lock_was_lost_in_a_fork || threads->first_keeps_the_lock};
    });
    return true;
  }();
  return *threads;
}

}  // namespace

LinkTurns::LinkTurns(bool has_binary_input) : thread_(has_binary_input ? 0 : link_threads().choose()) {}

nvJitLinkResult LinkTurns::run(const Call& call) const {
  LinkThreads& threads = link_threads();
  const std::shared_lock beside_others(threads.gate);
  return threads.call_on(thread_, call);
}

nvJitLinkResult LinkTurns::add_binary(const Call& call) const {
  LinkThreads& threads = link_threads();
  const std::scoped_lock alone(threads.gate);
  const nvJitLinkResult status = threads.call_on(thread_, call);
  if (status != NVJITLINK_SUCCESS) threads.first_keeps_the_lock = true;
  return status;
}

void LinkTurns::end(std::function<void()> destroy) const noexcept try {
  link_threads().instead_of(thread_).run(std::move(destroy), LastingThread::Wait::if_idle);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a forked child could start no thread.
}

}  // namespace cuspid::detail
