#include "os/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "cuspid/native/text.hpp"
#include "os/descriptor.hpp"
#include "os/process.hpp"

namespace cuspid::os {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_file_error(const char* what, const fs::path& path, int error) {
  throw fs::filesystem_error(what, path, std::error_code(error, std::generic_category()));
}

std::chrono::system_clock::time_point time_point(const timespec& time) {
  return std::chrono::system_clock::time_point(std::chrono::seconds(time.tv_sec) +
                                               std::chrono::nanoseconds(time.tv_nsec));
}

/// Empty, with errno set, unless `path` is a regular file whose status passes `accept`.
template <class Accept>
std::optional<std::string> read_regular_file(const fs::path& path, Accept accept) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));  // A pipe would block.
  struct stat status{};
  if (!file.is_open() || fstat(file.get(), &status) != 0) return std::nullopt;
  errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
  if (!S_ISREG(status.st_mode) || !accept(file, status)) return std::nullopt;
  std::string contents(status.st_size, '\0');
  for (std::size_t done = 0; done < contents.size();) {
    const ssize_t count = read(file.get(), &contents[done], contents.size() - done);
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count == 0) contents.resize(done);
    if (count > 0) done += count;
  }
  return contents;
}

}  // namespace

std::optional<FileStatus> file_status(const char* path) {
  struct stat status{};
  if (stat(path, &status) != 0) return std::nullopt;
  return FileStatus{
      S_ISREG(status.st_mode),    S_ISDIR(status.st_mode),    static_cast<std::uint64_t>(status.st_size),
      time_point(status.st_mtim), time_point(status.st_ctim), {status.st_dev, status.st_ino}};
}

std::optional<FileStatus> file_status(const std::filesystem::path& path) { return file_status(path.c_str()); }

std::optional<std::vector<std::string>> folder_entries(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator item(folder, error), end; !error && item != end; item.increment(error))
    names.push_back(item->path().filename());
  if (error) return std::nullopt;
  return names;
}

std::string file_stamp(const fs::path& path) {
  const FileStatus status = file_status(path).value_or(FileStatus{});
  return concat(path.native(), ' ', status.size, ' ', status.modified.time_since_epoch().count());
}

std::string read_file(const fs::path& path) {
  auto contents = read_regular_file(path, [](const Descriptor&, const struct stat&) { return true; });
  if (!contents) throw_file_error("cannot read", path, errno);
  return *std::move(contents);
}

std::optional<std::string> read_trusted_file(const fs::path& path,
                                             bool (*accept)(std::string_view, std::uint64_t)) {
  return read_regular_file(path, [&](const Descriptor& file, const struct stat& status) {
    if ((status.st_uid != geteuid() && status.st_uid != 0) || (status.st_mode & S_IWOTH) != 0) return false;
    std::array<char, 64> start{};
    const ssize_t count = pread(file.get(), start.data(), start.size(), 0);
    return count >= 0 && accept({start.data(), static_cast<std::size_t>(count)}, status.st_size);
  });
}

void touch(const fs::path& path) {
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
}

void create_private_directories(const fs::path& path) {
  if (mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return;
  if (errno == ENOENT && path.has_relative_path()) {
    create_private_directories(path.parent_path());
    if (mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return;
  }
  throw_file_error("cannot create", path, errno);
}

fs::path user_cache_directory() {
  if (const auto root = environment("XDG_CACHE_HOME")) return *root;
  return fs::path(environment("HOME").value_or("/")) / ".cache";
}

StagedFile::StagedFile(const fs::path& folder, std::string_view contents) : path_(folder / "XXXXXX") {
  const Descriptor file(mkostemp(path_.data(), O_CLOEXEC));
  if (!file.is_open()) throw_file_error("cannot create a file in", folder, errno);
  while (!contents.empty()) {
    const ssize_t count = write(file.get(), contents.data(), contents.size());
    if (count >= 0) {
      contents.remove_prefix(count);
    } else if (const int error = errno; error != EINTR) {
      unlink(path_.c_str());
      throw_file_error("cannot write", path_, error);
    }
  }
}

StagedFile::~StagedFile() {
  if (!path_.empty()) unlink(path_.c_str());
}

void StagedFile::move_to(const fs::path& destination) {
  fs::rename(path_, destination);
  path_.clear();
}

FolderLock::FolderLock(const fs::path& folder)
    : folder_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
      is_held_(folder_.is_open() && flock(folder_.get(), LOCK_EX | LOCK_NB) == 0) {}

FolderLock::~FolderLock() {
  if (is_held_) flock(folder_.get(), LOCK_UN);  // A forked child may keep the descriptor open.
}

TemporaryFile::TemporaryFile(std::string_view name, std::string_view contents) : creator_(getpid()) {
  std::string folder = fs::temp_directory_path() / "cuspid_XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw_file_error("cannot create", folder, errno);
  path_ = fs::path(folder) / name;
  try {
    StagedFile(folder, contents).move_to(path_);
  } catch (...) {
    rmdir(folder.c_str());
    throw;
  }
}

TemporaryFile::~TemporaryFile() {
  if (getpid() != creator_) return;
  unlink(path_.c_str());
  rmdir(path_.parent_path().c_str());
}

}  // namespace cuspid::os
