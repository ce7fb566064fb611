#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cuspid/native/system_calls.hpp"

namespace cuspid::os {

enum class SymbolScope { local, global };

/// Opens a library by path or soname. On failure it returns null and sets `error`.
void* open_library(const std::filesystem::path& name, SymbolScope scope, std::string& error);

/// The library with this soname if the process has loaded it, else null.
void* find_open_library(const std::string& soname);

std::filesystem::path library_path(void* library);

/// The real files that LD_LIBRARY_PATH and the loader's cache hold for a soname. None of them is loaded.
std::vector<std::filesystem::path> system_library_paths(const std::string& soname);

/// The folder that holds cuspid's own shared library.
std::filesystem::path own_library_directory();

}  // namespace cuspid::os
