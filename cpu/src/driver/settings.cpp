#include "driver/settings.hpp"

#include <sched.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>

#include "driver/failure.hpp"

namespace cuspid::cpu::driver {
namespace {

constexpr int newest_driver = 13030;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<int> parse_between(std::string_view text, int least, int most) {
  int value = 0;
  const char* end = std::to_address(text.end());
  const auto parsed = std::from_chars(std::to_address(text.begin()), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value < least || value > most) return std::nullopt;
  return value;
}

std::optional<int> read_number(const char* name, int least, int most) {
  const std::string_view text = variable(name);
  const auto value = parse_between(text, least, most);
  require(value || text.empty(), name, " is '", text, "', but must be a number from ", least, " to ", most);
  return value;
}

int read_driver_version() {
  const std::string_view text = variable("CUSPID_CPU_DRIVER_VERSION");
  if (text.empty()) return newest_driver;
  const std::size_t dot = text.find('.');
  const auto major = parse_between(text.substr(0, dot), 12, 13);
  const auto minor = dot != text.npos ? parse_between(text.substr(dot + 1), 0, 9) : std::nullopt;
  require(major && minor && *major * 1000 + *minor * 10 <= newest_driver, "CUSPID_CPU_DRIVER_VERSION is '",
          text, "', but must be a version from 12.0 to 13.3");
  return *major * 1000 + *minor * 10;
}

std::size_t read_memory_size() {
  if (const auto mebibytes = read_number("CUSPID_CPU_MEMORY_MIB", 1, 1 << 24)) {
    return static_cast<std::size_t>(*mebibytes) << 20;
  }
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

unsigned read_worker_count() {
  constexpr int limit = 1024;
  cpu_set_t cores;
  const int available = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : limit;
  return static_cast<unsigned>(read_number("CUSPID_CPU_THREADS", 1, limit).value_or(available));
}

}  // namespace

const Settings& settings() {
  static const Settings read{.device_count = read_number("CUSPID_CPU_DEVICES", 0, 16).value_or(1),
                             .driver_version = read_driver_version(),
                             .memory_size = read_memory_size(),
                             .checks = read_number("CUSPID_CPU_CHECKS", 0, 1) != 0,
                             .worker_count = read_worker_count()};
  return read;
}

}  // namespace cuspid::cpu::driver
