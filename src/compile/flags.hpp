#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cuspid::detail {

/// `arch` in full, such as "sm_90". Asks the current device if it is empty.
std::string full_arch(const std::string& arch);

/// Throws std::invalid_argument if a compiler would stop reading `text` early. `what` names it.
void require_no_nul(const std::string& text, const char* what);

/// A compiler's command line. The type of an option decides its form.
struct Flags {
  std::vector<std::string> list;

  void add(const std::string& flag, bool present) {
    if (present) list.push_back(flag);
  }
  void add(const std::string& flag, const std::string& value) {
    list.push_back(flag + '=' + value);
    require_no_nul(list.back(), "the option");
  }
  void add(const std::string& flag, int value) { add(flag, std::to_string(value)); }
  void add(const std::string& flag, const std::optional<bool>& value) {
    if (value) add(flag, std::string(*value ? "true" : "false"));
  }
  template <class T>
  void add(const std::string& flag, const std::optional<T>& value) {
    if (value) add(flag, *value);
  }
  template <class T>
  void add(const std::string& flag, const std::vector<T>& values) {
    for (const T& value : values) add(flag, value);
  }
};

}  // namespace cuspid::detail
