#pragma once

#include <vector>

#include "driver/failure.hpp"

namespace cuspid::cpu::driver {

/// The setting of each of a batch's `count` items. Setting `i` applies from item `firsts[i]` to the next's.
template <class Setting>
std::vector<Setting> spread(std::span<Setting> settings, const std::size_t* firsts, std::size_t count) {
  require(!settings.empty() && at(firsts) == 0, "the batch's first item has no setting");
  std::vector<Setting> result;
  for (std::size_t i = 0; i < settings.size(); ++i) {
    const std::size_t end = i + 1 < settings.size() ? firsts[i + 1] : count;
    require(end > result.size() && end <= count, "the settings' indices must rise, and stay below ", count);
    result.resize(end, settings[i]);
  }
  return result;
}

}  // namespace cuspid::cpu::driver
