#pragma once

#include <set>
#include <vector>

#include "checks/launch_checks.hpp"

namespace cuspid::cpu {

/// Makes sure that the threads of a block come to a barrier through the same calls.
class BarrierMatch {
 public:
  BarrierMatch(const LaunchChecks& launch, const AddressRange& stack, const char* name)
      : launch_(launch), stack_(stack), name_(name) {}

  /// `frame` begins a chain of frame pointers. Throws a Fault.
  void arrive(Record thread, unsigned number, const void* frame);
  /// The commonest case of that, which neither throws nor allocates.
  [[nodiscard]] bool matches_first(unsigned number, const void* frame) const noexcept;
  void pass() { first_.clear(); }

 private:
  using Path = std::vector<Site>;

  template <class Visit>
  void for_each_call(const void* frame, Visit visit) const;
  [[nodiscard]] std::string lines_of(const Path& path) const;

  const LaunchChecks& launch_;
  const AddressRange stack_;
  const char* name_;
  Path first_;
  unsigned first_number_ = 0;
  Record first_thread_ = 0;
  std::set<std::pair<Path, Path>> copies_;
};

}  // namespace cuspid::cpu
