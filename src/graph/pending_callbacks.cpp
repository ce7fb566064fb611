// The callbacks that a process must not exit without.

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "graph/host_function.hpp"
#include "order/usage.hpp"

namespace cuspid {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr Clock::duration longest_silence = 5s;

}  // namespace

detail::Usage& detail::queued_callbacks() {
  static Usage& uses = *[] {
    // This comes after the driver's own handler, so it runs before it.
    std::atexit([] {
      try {
        if (native::host_runtime().check_interrupt == nullptr)
          wait_for_callbacks();  // A runtime does it sooner.
      } catch (const Error&) {   // NOLINT(bugprone-empty-catch): nobody is left to tell.
      }
    });
    return new Usage;
  }();
  return uses;
}

void wait_for_callbacks() {
  if (detail::driver_is_gone()) return;
  auto time_to_tell = Clock::now() + longest_silence;
  for (const auto& [timeline, epoch] : detail::queued_callbacks().unfinished(nullptr)) {
    try {
      if (!timeline->mark(epoch)) continue;
    } catch (const Error&) {
      continue;
    }
    while (!timeline->poll(epoch)) {
      if (Clock::now() > time_to_tell) {
        std::fputs("cuspid: waiting for queued host callbacks; Ctrl-C gives up on them\n", stderr);
        time_to_tell = Clock::time_point::max();
      }
      if (const auto check_interrupt = native::host_runtime().check_interrupt) check_interrupt();
      std::this_thread::sleep_for(1ms);
    }
  }
}

}  // namespace cuspid
