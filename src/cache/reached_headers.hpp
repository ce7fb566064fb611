#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cuspid/program_options.hpp"

namespace cuspid::detail {

/// The files that compiling some source can read.
struct ReachedHeaders {
  /// False if they cannot be known. The other members then cover those that can.
  bool is_complete = true;
  /// Of their contents, and of which name leads to which.
  std::string digest;
  /// Differs if one of them was written in between, even to the same contents.
  std::string witness;
};

/// `source_folder` is where quoted names in `source` are sought first. The user's headers are read whole.
/// Those of an installed toolkit count by their size and time, as CUB alone reaches hundreds.
ReachedHeaders reach_headers(std::string_view source, const std::filesystem::path& source_folder,
                             const ProgramOptions& options);

/// The user's headers that are not plain_text(), by their spelling in an #include. A spelling that leads to
/// several files is left out; that throws std::invalid_argument if NVRTC would misread one without an error.
std::map<std::string, std::filesystem::path> headers_to_repair(std::string_view source,
                                                               const std::filesystem::path& source_folder,
                                                               const ProgramOptions& options);

}  // namespace cuspid::detail
