#include "os/scratch_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>

namespace cuspid::os {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view scratch_pattern = "cuspid-scratch-XXXXXX";

[[noreturn]] void throw_scratch_error(const char* what, const fs::path& path) {
  throw fs::filesystem_error(what, path, std::error_code(errno, std::generic_category()));
}

int open_folder(const fs::path& path) {
  return open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

void remove_abandoned_folders(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator item(parent, error), end; !error && item != end; item.increment(error)) {
    const std::string name = item->path().filename();
    if (name.size() != scratch_pattern.size() ||
        !name.starts_with(scratch_pattern.substr(0, scratch_pattern.find('X'))))
      continue;
    const Descriptor folder(open_folder(item->path()));
    struct stat status{};
    if (!folder.is_open() || fstat(folder.get(), &status) != 0 || status.st_uid != geteuid()) continue;
    std::error_code ignored;
    if (flock(folder.get(), LOCK_EX | LOCK_NB) == 0) fs::remove_all(item->path(), ignored);
  }
}

}  // namespace

ScratchFolder::ScratchFolder(const fs::path& parent) {
  remove_abandoned_folders(parent);
  do {  // Until it is locked, another process may take it for abandoned.
    std::string name = fs::absolute(parent / scratch_pattern);
    if (mkdtemp(name.data()) == nullptr) throw_scratch_error("cannot create", name);
    folder_ = name;
    if (!lock_.emplace(open_folder(folder_)).is_open() && errno != ENOENT) {
      rmdir(name.c_str());
      throw_scratch_error("cannot open", name);
    }
    while (flock(lock_->get(), LOCK_SH) != 0 && errno == EINTR) {
    }
  } while (!fs::exists(folder_));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void ScratchFolder::write(const fs::path& name, std::string_view bytes) const {
  fs::create_directories((folder_ / name).parent_path());
  std::ofstream file(folder_ / name, std::ios::binary);
  if (!(file << bytes).flush()) throw_scratch_error("cannot write", folder_ / name);
}

std::string ScratchFolder::read(const fs::path& name) const {
  std::string bytes(fs::file_size(folder_ / name), '\0');
  std::ifstream file(folder_ / name, std::ios::binary);
  if (!file.read(bytes.data(), std::ssize(bytes))) throw_scratch_error("cannot read", folder_ / name);
  return bytes;
}

}  // namespace cuspid::os
