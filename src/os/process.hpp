#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "cuspid/native/system_calls.hpp"

namespace cuspid::os {

/// The value of an environment variable; an empty one counts as unset.
std::optional<std::string> environment(const char* name);

/// Appends each "NAME=value" of the environment that starts with one of `prefixes`, and a NUL after it.
void append_environment(std::string& text, std::initializer_list<std::string_view> prefixes);

int process_id() noexcept;

/// The file that running `name` would start, by PATH; `name` itself if there is none.
std::string find_program(const std::string& name);

/// Text that changes when the machine restarts.
std::string boot_identity();

bool is_main_thread() noexcept;

/// Unlike std::thread, it has a stack of a chosen size, and runs on if it is not joined.
class Thread {
 public:
  Thread(std::function<void()> body, std::size_t stack_bytes);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread();

  /// False if the process is at its limit of threads or of memory.
  [[nodiscard]] bool has_started() const noexcept { return id_.has_value(); }
  void join() noexcept;

 private:
  std::optional<std::uintptr_t> id_;
};

/// Makes exit() flush the streams and end the process, without the handlers that were registered so far.
void skip_exit_handlers() noexcept;

}  // namespace cuspid::os
