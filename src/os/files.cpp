#include "os/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "os/process.hpp"

namespace cuspid::os {
namespace {

[[noreturn]] void throw_file_error(const char* what, const std::filesystem::path& path, int error) {
  throw std::filesystem::filesystem_error(what, path, std::error_code(error, std::generic_category()));
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  std::string contents(std::filesystem::file_size(path), '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(contents.data(), static_cast<std::streamsize>(contents.size()))) {
    throw_file_error("cannot read", path, errno);
  }
  return contents;
}

std::filesystem::path user_cache_directory() {
  if (const auto root = environment("XDG_CACHE_HOME")) return *root;
  return std::filesystem::path(environment("HOME").value_or("/")) / ".cache";
}

TemporaryFile::TemporaryFile(std::string_view suffix, std::string_view contents)
    : path_((std::filesystem::temp_directory_path() / "cuspid_XXXXXX").string().append(suffix)),
      creator_(getpid()) {
  const int descriptor = mkstemps(path_.data(), static_cast<int>(suffix.size()));
  if (descriptor < 0) throw_file_error("cannot create", path_, errno);
  close(descriptor);
  if (!(std::ofstream(path_, std::ios::binary) << contents << std::flush)) {
    const int error = errno;
    unlink(path_.c_str());
    throw_file_error("cannot write", path_, error);
  }
}

TemporaryFile::~TemporaryFile() {
  if (getpid() == creator_) unlink(path_.c_str());
}

}  // namespace cuspid::os
