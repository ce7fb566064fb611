#include "os/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

namespace cuspid::os {

void* open_library(const std::string& name, SymbolScope scope, std::string& error) {
  void* library = dlopen(name.c_str(), RTLD_NOW | (scope == SymbolScope::global ? RTLD_GLOBAL : RTLD_LOCAL));
  if (library == nullptr) error = dlerror();
  return library;
}

void* find_open_library(const std::string& soname) { return dlopen(soname.c_str(), RTLD_NOW | RTLD_NOLOAD); }

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

std::filesystem::path library_path(void* library) {
  const link_map* map = nullptr;
  return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

std::filesystem::path own_library_directory() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&own_library_directory), &info);
  return std::filesystem::absolute(info.dli_fname).parent_path();
}

}  // namespace cuspid::os
