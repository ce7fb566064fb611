#pragma once

#include <optional>
#include <string>

namespace cuspid::os {

/// The value of an environment variable; an empty one counts as unset.
std::optional<std::string> environment(const char* name);

int process_id() noexcept;

/// Runs `handler` in the child of every later fork.
void on_fork_in_child(void (*handler)());

}  // namespace cuspid::os
