#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "os/descriptor.hpp"

namespace cuspid::os {

/// A temporary folder that only this user can read, and that goes with the object. One whose process was
/// killed goes when the next is made. Failures throw std::filesystem::filesystem_error.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] std::string path(const std::filesystem::path& name = {}) const {
    return (folder_ / name).string();
  }
  void write(const std::filesystem::path& name, std::string_view bytes) const;
  [[nodiscard]] std::string read(const std::filesystem::path& name) const;

 private:
  std::filesystem::path folder_;
  std::optional<Descriptor> lock_;  // Held for as long as the folder is in use.
};

}  // namespace cuspid::os
