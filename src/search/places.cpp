#include "search/places.hpp"

#include <algorithm>
#include <mutex>
#include <sstream>

#include "cuspid/native/library_search.hpp"
#include "cuspid/native/text.hpp"
#include "os/process.hpp"
#include "os/shared_library.hpp"

namespace cuspid {
namespace {

namespace fs = std::filesystem;

struct PackageDirectories {
  std::mutex mutex;
  // A C++ program that links the library of an installed wheel sees the wheels beside that one.
  std::vector<fs::path> list = {os::own_library_directory().parent_path().parent_path()};
};

PackageDirectories& package_directories() {
  static auto& state = *new PackageDirectories;  // Threads may still ask while the process exits.
  return state;
}

void add_places(detail::Places& places, const fs::path& root, std::string_view folders,
                const std::string& via) {
  for (const auto& folder : detail::words(folders)) {
    fs::path path = fs::absolute(root / folder).lexically_normal();
    if (std::ranges::find(places, path, &detail::Place::folder) == places.end()) {
      places.push_back({std::move(path), via});
    }
  }
}

}  // namespace

void native::set_package_directories(std::vector<fs::path> directories) {
  const std::scoped_lock lock(package_directories().mutex);
  package_directories().list = std::move(directories);
}

std::vector<std::string> detail::words(std::string_view list) {
  std::istringstream text{std::string(list)};
  std::vector<std::string> items;
  for (std::string item; text >> item;) items.push_back(item);
  return items;
}

std::string detail::join(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (const auto& item : items) text.append(&item == items.data() ? "" : separator).append(item);
  return text;
}

void detail::add_wheel_places(Places& places, std::string_view folders) {
  const std::scoped_lock lock(package_directories().mutex);
  for (const auto& directory : package_directories().list) {
    // Most of sys.path holds no wheels, and would only clutter the list of places tried.
    std::error_code ignored;
    if (directory.string().ends_with("-packages") || std::ranges::any_of(words(folders), [&](auto& folder) {
          return fs::exists(directory / folder, ignored);
        })) {
      add_places(places, directory, folders, "site-packages");
    }
  }
}

void detail::add_variable_places(Places& places, const std::string& variable, std::string_view folders) {
  if (const auto root = os::environment(variable.c_str())) {
    add_places(places, *root, folders, variable == "CONDA_PREFIX" ? "conda" : variable);
  }
}

void detail::add_cuda_path_places(Places& places, std::string_view folders) {
  auto root = os::environment("CUDA_PATH");
  if (!root) root = os::environment("CUDA_HOME");
  if (root) add_places(places, *root, folders, "CUDA_PATH");
}

void detail::add_system_toolkit_places(Places& places, std::string_view folders) {
  for (const char* runtime : {"libcudart.so.13", "libcudart.so.12"}) {
    for (const auto& library : os::system_library_paths(runtime)) {
      fs::path root = library.parent_path().parent_path();
      if (root.parent_path().filename() == "targets") root = root.parent_path().parent_path();
      add_places(places, root, folders, "system-ctk-root");
    }
  }
  add_places(places, "/usr/local/cuda", folders, "system-ctk-root");
}

std::string detail::install_advice(std::string_view wheel, bool for_cuda_12) {
  constexpr std::string_view otherwise = "set CUDA_PATH to a CUDA toolkit that has it.";
  if (wheel.empty()) return concat("Install it, or ", otherwise);
  std::string package(wheel);
  if (for_cuda_12) {
    if (package == "nvidia-nvvm") package = "nvidia-cuda-nvcc";
    if (package.ends_with("-cu13")) package.resize(package.size() - 5);
    package += "-cu12";
  }
  return concat("Run `pip install ", package, "`, or ", otherwise);
}

}  // namespace cuspid
