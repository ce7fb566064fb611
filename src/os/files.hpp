#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace cuspid::os {

/// Throws std::filesystem::filesystem_error.
std::string read_file(const std::filesystem::path& path);

/// XDG_CACHE_HOME, or ~/.cache.
std::filesystem::path user_cache_directory();

/// A file in the temporary folder that only the user can read. The process that made it removes it.
class TemporaryFile {
 public:
  /// Throws std::filesystem::filesystem_error.
  TemporaryFile(std::string_view suffix, std::string_view contents);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }

 private:
  std::string path_;
  int creator_;
};

}  // namespace cuspid::os
