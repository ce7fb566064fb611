#include "execution/helpers.hpp"

#include <pthread.h>
#include <sched.h>

#include <charconv>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "execution/grid.hpp"
#include "execution/text.hpp"

namespace cuspid::cpu {
namespace {

struct IdleHelper {
  std::condition_variable wake;
  std::function<void()> task;
};

struct HelperPool {
  std::mutex mutex;
  std::vector<IdleHelper*> idle;  // The latest is taken first, so that the surplus times out.
};

HelperPool& helper_pool() {
  static auto* const pool = new HelperPool;  // Helpers outlive static destructors.
  return *pool;
}

std::function<void()> wait_for_task() {
  HelperPool& pool = helper_pool();
  IdleHelper self;
  std::unique_lock lock(pool.mutex);
  pool.idle.push_back(&self);
  if (!self.wake.wait_for(lock, std::chrono::seconds(2), [&] { return self.task != nullptr; })) {
    std::erase(pool.idle, &self);
  }
  return std::move(self.task);
}

void serve(std::function<void()> task) {
  pthread_setname_np(pthread_self(), "cuspid-blocks");
  for (; task; task = wait_for_task()) std::exchange(task, nullptr)();
}

unsigned read_worker_count() {
  constexpr unsigned limit = 1024;
  const char* setting = std::getenv("CUSPID_CPU_THREADS");
  if (setting == nullptr || *setting == '\0') {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<unsigned>(CPU_COUNT(&cores)) : limit;
  }
  const std::string_view text = setting;
  unsigned count = 0;
  if (std::from_chars(text.begin(), text.end(), count).ptr != text.end() || count < 1 || count > limit) {
    throw std::invalid_argument(
        text_of("CUSPID_CPU_THREADS is '", text, "', but must be a number from 1 to ", limit));
  }
  return count;
}

}  // namespace

unsigned worker_count() {
  static const unsigned count = read_worker_count();
  return count;
}

void run_on_helper(std::function<void()> task) {
  HelperPool& pool = helper_pool();
  if (const std::scoped_lock lock(pool.mutex); !pool.idle.empty()) {
    pool.idle.back()->task = std::move(task);
    pool.idle.back()->wake.notify_one();
    pool.idle.pop_back();
    return;
  }
  std::thread(serve, std::move(task)).detach();
}

}  // namespace cuspid::cpu
