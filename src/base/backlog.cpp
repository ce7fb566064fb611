#include "base/backlog.hpp"

#include <algorithm>
#include <mutex>

namespace cuspid::detail {
namespace {

using Backlogs = std::vector<std::shared_ptr<Backlog>>;

struct OpenBacklogs {
  std::mutex mutex;
  Backlogs list;
};

OpenBacklogs& open_backlogs() {
  static auto& backlogs = *new OpenBacklogs;
  return backlogs;
}

}  // namespace

bool RunningCalls::any_bears_on(CUstream stream, bool is_independent) noexcept {
  if (on_all_streams_ != 0 || on(stream, true) != 0 || on(stream, false) != 0) return true;
  return !is_independent && std::ranges::any_of(slots_, [](const Slot& slot) { return slot.counts[0] != 0; });
}

void Backlog::open(std::shared_ptr<Backlog> backlog) {
  const std::scoped_lock lock(open_backlogs().mutex);
  backlog->is_known_ = false;
  backlog->thread_ = std::this_thread::get_id();
  open_backlogs().list.push_back(std::move(backlog));
  open_count_ = open_backlogs().list.size();
}

void Backlog::close(Backlog& backlog) {
  backlog.thread_ = std::thread::id();
  const std::scoped_lock lock(open_backlogs().mutex);
  std::erase_if(open_backlogs().list, [&](const auto& open) { return open.get() == &backlog; });
  open_count_ = open_backlogs().list.size();
}

template <class Predicate>
void BacklogPause::pause_where(const Predicate& matches) {
  if (driver_is_gone() || in_host_callback) return;
  Backlogs found;
  {
    const std::scoped_lock lock(open_backlogs().mutex);
    std::ranges::copy_if(open_backlogs().list, std::back_inserter(found),
                         [&](const auto& backlog) { return matches(*backlog); });
  }
  if (found.empty()) return;
  paused_ = new Backlogs(std::move(found));
  for (const auto& backlog : *paused_) backlog->pause();
}

void Backlog::submit_own_now() {
  BacklogPause pause;
  pause.pause_where([](const Backlog& it) { return it.is_this_threads(); });
  if (pause.paused_ == nullptr) return;
  for (const auto& backlog : *pause.paused_) backlog->check();
}

BacklogPause::BacklogPause(All /*all*/) : running_(&RunningCalls::on_all_streams()) {
  ++*running_;
  if (Backlog::any_is_open()) pause_where([](const Backlog&) { return true; });
}

void BacklogPause::pause_before(CUstream stream, bool is_independent) {
  pause_where(
      [=](const Backlog& it) { return it.stream_ == stream || !(is_independent || it.is_independent_); });
}

void BacklogPause::resume() noexcept {
  for (const auto& backlog : *paused_) backlog->resume();
  delete paused_;
}

}  // namespace cuspid::detail
