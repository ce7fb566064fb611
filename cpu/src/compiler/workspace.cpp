#include "compiler/workspace.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>

namespace cuspid::cpu {
namespace {

[[noreturn]] void throw_file_error(const char* action, const std::string& path) {
  throw std::system_error(errno, std::generic_category(), action + path);
}

}  // namespace

Workspace::Workspace() {
  std::string pattern = std::filesystem::absolute(std::filesystem::temp_directory_path() / "cuspid-XXXXXX");
  if (mkdtemp(pattern.data()) == nullptr) throw_file_error("cannot create ", pattern);
  folder_ = pattern;
}

Workspace::~Workspace() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void Workspace::write(const std::filesystem::path& name, std::string_view bytes) const {
  std::filesystem::create_directories((folder_ / name).parent_path());
  std::ofstream file(folder_ / name, std::ios::binary);
  if (!(file << bytes).flush()) throw_file_error("cannot write ", path(name));
}

std::string Workspace::read(const std::filesystem::path& name) const {
  std::string bytes(std::filesystem::file_size(folder_ / name), '\0');
  std::ifstream file(folder_ / name, std::ios::binary);
  if (!file.read(bytes.data(), std::ssize(bytes))) throw_file_error("cannot read ", path(name));
  return bytes;
}

}  // namespace cuspid::cpu
