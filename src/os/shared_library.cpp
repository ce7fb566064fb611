#include "os/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <fstream>
#include <sstream>

#include "os/process.hpp"

namespace cuspid::os {

void* open_library(const std::filesystem::path& name, SymbolScope scope, std::string& error) {
  void* library = dlopen(name.c_str(), RTLD_NOW | (scope == SymbolScope::global ? RTLD_GLOBAL : RTLD_LOCAL));
  if (library == nullptr) error = dlerror();
  return library;
}

void* find_open_library(const std::string& soname) { return dlopen(soname.c_str(), RTLD_NOW | RTLD_NOLOAD); }

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

bool is_in_a_library(const void* address) noexcept {
  Dl_info library{};
  return dladdr(address, &library) != 0;
}

std::filesystem::path library_path(void* library) {
  const link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) return {};
  return std::filesystem::absolute(map->l_name);
}

std::vector<std::filesystem::path> system_library_paths(const std::string& soname) {
  std::vector<std::filesystem::path> paths;
  const auto add = [&](const std::string& path) {
    std::error_code missing;
    if (auto real = std::filesystem::canonical(path, missing); !missing) paths.push_back(std::move(real));
  };
  const std::string suffix = '/' + soname;
  std::istringstream folders(environment("LD_LIBRARY_PATH").value_or(""));
  for (std::string folder; std::getline(folders, folder, ':');) add(folder + suffix);
  // Every version of the cache's format keeps whole paths as C strings.
  std::ifstream cache("/etc/ld.so.cache", std::ios::binary);
  for (std::string text; std::getline(cache, text, '\0');) {
    if (text.ends_with(suffix)) add(text);
  }
  return paths;
}

std::filesystem::path own_library_directory() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&own_library_directory), &info);
  return std::filesystem::absolute(info.dli_fname).lexically_normal().parent_path();
}

}  // namespace cuspid::os
