#include "cuspid/native/library_search.hpp"

#include <map>
#include <mutex>

#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/version.hpp"
#include "os/process.hpp"
#include "os/shared_library.hpp"

namespace cuspid::native {
namespace {

struct LibraryDescription {
  std::vector<std::string> sonames;        ///< Most preferred first.
  std::vector<std::string> wheel_folders;  ///< Empty for the driver, which only the system provides.
  std::string remedy;
};

struct Search {
  std::recursive_mutex mutex;  // Choosing an NVRTC opens the driver.
  std::vector<std::filesystem::path> package_directories;
  std::map<std::string, LoadedLibrary, std::less<>> loaded;
};

Search& search() {
  static auto& state = *new Search;  // Threads may still ask while the process exits.
  return state;
}

LibraryDescription describe_library(std::string_view name) {
  if (name == "cuda") {
    return {{"libcuda.so.1"},
            {},
            "Install the NVIDIA driver (in a container, start it with --gpus all), or set CUSPID_DEVICE=cpu "
            "to run kernels on the CPU for testing."};
  }
  if (name != "nvrtc") fail<LibraryNotFound>("'", name, "' is not a library that cuspid knows");
  if (has_driver() && driver_version().major < 13) {
    return {{"libnvrtc.so.12"}, {"nvidia/cuda_nvrtc/lib"}, "Run `pip install 'cuspid[cu12]'`."};
  }
  return {{"libnvrtc.so.13", "libnvrtc.so.12"},
          {"nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"},
          "Run `pip install 'cuspid[cu13]'`."};
}

LoadedLibrary find_library(const LibraryDescription& library) {
  for (const auto& soname : library.sonames) {
    if (void* handle = os::find_open_library(soname)) {
      return {handle, os::library_path(handle), "was-already-loaded-from-elsewhere"};
    }
  }
  std::vector<std::pair<std::filesystem::path, const char*>> places;
  for (const auto& directory : search().package_directories) {
    for (const auto& folder : library.wheel_folders) places.emplace_back(directory / folder, "site-packages");
  }
  places.emplace_back("", "system-search");
  if (const auto root = os::environment("CUDA_PATH"); root && !library.wheel_folders.empty()) {
    for (const char* folder : {"/lib64", "/lib"}) places.emplace_back(*root + folder, "CUDA_PATH");
  }
  std::string tried;
  for (const auto& [folder, via] : places) {
    for (const auto& soname : library.sonames) {
      std::string error;
      if (void* handle = os::open_library(folder / soname, os::SymbolScope::global, error)) {
        return {handle, os::library_path(handle), via};
      }
      tried += "\n  " + error;
    }
  }
  fail<LibraryNotFound>(library.sonames.front(), " was not found. ", library.remedy, " Tried:", tried);
}

}  // namespace

const LoadedLibrary& load_library(std::string_view name) {
  const std::scoped_lock lock(search().mutex);
  auto& loaded = search().loaded;
  if (const auto known = loaded.find(name); known != loaded.end()) return known->second;
  return loaded.emplace(name, find_library(describe_library(name))).first->second;
}

void set_package_directories(std::vector<std::filesystem::path> directories) {
  const std::scoped_lock lock(search().mutex);
  search().package_directories = std::move(directories);
}

}  // namespace cuspid::native
