#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "cuspid/export.hpp"

namespace cuspid::native {

struct LoadedLibrary {
  void* handle = nullptr;  ///< From dlopen; never closed.
  std::filesystem::path path;
  std::string found_via;
};

/// Opens one of NVIDIA's libraries by its short name, such as "cuda" or "nvJitLink", once per process. One
/// that the process already holds is reused. Throws LibraryNotFound with the places tried and what to
/// install, and std::runtime_error for a file that is there but does not load.
CUSPID_API const LoadedLibrary& load_library(std::string_view name);

/// The names that load_library takes, or only those that are part of the CUDA toolkit.
CUSPID_API std::vector<std::string> library_names(bool toolkit_only = false);

/// Names the site-packages folders in which NVIDIA's wheels are sought, most preferred first.
CUSPID_API void set_package_directories(std::vector<std::filesystem::path> directories);

}  // namespace cuspid::native
