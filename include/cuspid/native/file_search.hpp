#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cuspid/export.hpp"

// Finds the parts of a CUDA installation that are not shared libraries.

namespace cuspid::native {

enum class FileKind : std::uint8_t { headers, program, bitcode, static_library };

struct FoundFile {
  std::filesystem::path path;  ///< For headers, the folder to search.
  std::string found_via;
};

struct FileSearch {
  std::vector<FoundFile> found;  ///< Most preferred first.
  std::string failure;           ///< If nothing was found: where it looked, and what to install.
};

/// Throws std::invalid_argument for a name that known_files lacks.
CUSPID_API FileSearch find_files(FileKind kind, std::string_view name);

struct KnownFile {
  std::string name;
  std::string file;  ///< For headers, the one whose presence marks the folder.
  bool in_toolkit;
};

CUSPID_API std::vector<KnownFile> known_files(FileKind kind);

}  // namespace cuspid::native
