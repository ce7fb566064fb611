#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/descriptor.hpp"

// Failures throw std::filesystem::filesystem_error, unless the result is optional.

namespace cuspid::os {

struct FileStatus {
  bool is_regular;
  bool is_directory;
  std::uint64_t size;
  std::chrono::system_clock::time_point modified;
  std::chrono::system_clock::time_point changed;     ///< Unlike `modified`, no program can set it back.
  std::pair<std::uint64_t, std::uint64_t> identity;  ///< The same for all paths to one file.
};

/// Follows links. Empty if there is no such file.
std::optional<FileStatus> file_status(const char* path);
std::optional<FileStatus> file_status(const std::filesystem::path& path);

/// The names in a folder. Empty if it cannot be listed.
std::optional<std::vector<std::string>> folder_entries(const std::filesystem::path& folder);

/// Text that changes when the file is replaced or edited, for installed files too large to hash.
std::string file_stamp(const std::filesystem::path& path);

std::string read_file(const std::filesystem::path& path);

/// Empty unless it is a readable, regular file that only this user or root can have written, and `accept`
/// finds it worth reading, given its first 64 bytes and its size.
std::optional<std::string> read_trusted_file(const std::filesystem::path& path,
                                             bool (*accept)(std::string_view start, std::uint64_t size));

/// Sets the time of modification to now, more finely than a write does, if the file allows it.
void touch(const std::filesystem::path& path);

/// The folders that it has to create are open to this user only.
void create_private_directories(const std::filesystem::path& path);

/// XDG_CACHE_HOME, or ~/.cache.
std::filesystem::path user_cache_directory();

/// A private file that is written aside and then appears whole, or is removed.
class StagedFile {
 public:
  StagedFile(const std::filesystem::path& folder, std::string_view contents);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  void move_to(const std::filesystem::path& destination);

 private:
  std::string path_;
};

/// An exclusive lock on a folder among all threads and processes, unless another has it.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  [[nodiscard]] bool is_held() const noexcept { return is_held_; }

 private:
  Descriptor folder_;
  bool is_held_;
};

/// A file alone in a private temporary folder. The process that made them removes both.
class TemporaryFile {
 public:
  TemporaryFile(std::string_view name, std::string_view contents);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

 private:
  std::filesystem::path path_;
  int creator_;
};

}  // namespace cuspid::os
