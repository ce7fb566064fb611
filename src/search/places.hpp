#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// The folders in which parts of CUDA get installed.

namespace cuspid::detail {

struct Place {
  std::filesystem::path folder;
  std::string found_via;
};
using Places = std::vector<Place>;

/// Splits a list of the catalogues, whose items are separated by spaces.
std::vector<std::string> words(std::string_view list);

std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");

/// Each of `folders` under each site-packages folder.
void add_wheel_places(Places& places, std::string_view folders);

/// Each of `folders` under the root that an environment variable names, if it is set.
void add_variable_places(Places& places, const std::string& variable, std::string_view folders);

/// Each of `folders` under CUDA_PATH, or else CUDA_HOME.
void add_cuda_path_places(Places& places, std::string_view folders);

/// Each of `folders` under the toolkit whose runtime the system's loader would find, and /usr/local/cuda.
void add_system_toolkit_places(Places& places, std::string_view folders);

/// The sentence that says how to install a part. `wheel` is its CUDA 13 package, and may be empty.
std::string install_advice(std::string_view wheel, bool for_cuda_12 = false);

}  // namespace cuspid::detail
