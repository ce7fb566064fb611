#pragma once

// Calls into NVML, which is opened and started at the first one.

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <array>
#include <string>

#include "cuspid/native/host_runtime.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/system.hpp"
#include "loader/entry.hpp"

namespace cuspid::system::nvml {

/// Starts NVML if this process has not, and returns an entry point.
void* lookup_entry(const char* name, int version);

[[noreturn]] void throw_error(nvmlReturn_t status);

inline void check(nvmlReturn_t status) {
  if (status != NVML_SUCCESS) throw_error(status);
}

/// An NVML function. Many take milliseconds, so all run without the host runtime's lock.
template <class... Parameters>
class Function {
 public:
  constexpr Function(const char* name, nvmlReturn_t (* /*signature*/)(Parameters...))
      : entry_(&lookup_entry, name, 0) {}

  nvmlReturn_t status(Parameters... arguments) {
    const native::HostUnlocked unlocked;
    return entry_(arguments...);
  }

  void operator()(Parameters... arguments) { check(status(arguments...)); }

  /// Returns what the last parameter points at.
  template <class... Arguments>
  auto get(Arguments... arguments) {
    std::remove_pointer_t<std::tuple_element_t<sizeof...(Arguments), std::tuple<Parameters...>>> result{};
    (*this)(arguments..., &result);
    return result;
  }

  /// For a function that fills a struct, whose version and inputs `request` holds.
  template <class Struct>
  Struct fill(nvmlDevice_t device, Struct request) {
    (*this)(device, &request);
    return request;
  }

  /// For a function that ends with a buffer and its size.
  template <class... Arguments>
  std::string text(Arguments... arguments) {
    std::array<char, 4097> buffer{};  // A process's name is a path.
    (*this)(arguments..., buffer.data(), buffer.size() - 1);
    return buffer.data();
  }

  /// For a function that ends with a count and an array, and tells the count when it is 0 or too small.
  template <class Item, class... Arguments>
  std::vector<Item> list(Arguments... arguments) {
    for (std::vector<Item> items;;) {
      auto count = static_cast<unsigned>(items.size());
      const nvmlReturn_t result = status(arguments..., &count, items.empty() ? nullptr : items.data());
      const bool is_complete = count <= items.size();
      if (is_complete || result != NVML_ERROR_INSUFFICIENT_SIZE) check(result);
      items.resize(count);
      if (is_complete) return items;
    }
  }

 private:
  detail::Entry<nvmlReturn_t (*)(Parameters...)> entry_;
};

/// The bits of `mask`, lowest first.
template <class Flag>
std::vector<Flag> split_flags(std::uint64_t mask) {
  std::vector<Flag> flags;
  for (; mask != 0; mask &= mask - 1) flags.push_back(static_cast<Flag>(mask & -mask));
  return flags;
}

/// NVML marks a missing MIG instance with all ones.
inline std::optional<unsigned> instance_id(unsigned id) {
  return id == 0xffffffff ? std::nullopt : std::optional(id);
}

}  // namespace cuspid::system::nvml

/// The Function named nvml`name`. Each use has its own, so there is no table to keep.
#define CUSPID_NVML(name)                                                                                \
  ([]() -> auto& {                                                                                       \
    static constinit ::cuspid::system::nvml::Function function("nvml" #name, decltype(&::nvml##name){}); \
    return function;                                                                                     \
  }())
