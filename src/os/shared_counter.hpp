#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "os/descriptor.hpp"

namespace cuspid::os {

/// A number in a file, locked against other threads and processes while this object lives. It is advice:
/// where the file cannot be opened or locked within a second, the work goes on without it.
class SharedCounter {
 public:
  explicit SharedCounter(const std::filesystem::path& path);
  ~SharedCounter();

  /// Empty if the file is new or damaged.
  [[nodiscard]] std::optional<std::uint64_t> read() const;
  void write(std::uint64_t value) const;

 private:
  Descriptor file_;
};

}  // namespace cuspid::os
