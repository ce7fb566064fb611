#pragma once

#include <functional>

namespace cuspid::cpu {

/// Runs `task` on an idle helper thread, or on a new one, so that it never waits for another task. Throws
/// std::system_error if the system has no more threads.
void run_on_helper(std::function<void()> task);

}  // namespace cuspid::cpu
