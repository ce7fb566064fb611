#include "execution/helpers.hpp"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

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

}  // namespace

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
