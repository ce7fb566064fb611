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

/// Opens one of NVIDIA's libraries by its short name, such as "cuda" or "nvrtc", once per process.
/// Throws LibraryNotFound with the places tried and what to install.
CUSPID_API const LoadedLibrary& load_library(std::string_view name);

/// Names the site-packages folders in which NVIDIA's wheels are sought, most preferred first.
CUSPID_API void set_package_directories(std::vector<std::filesystem::path> directories);

}  // namespace cuspid::native
