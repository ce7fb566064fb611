#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace cuspid::test {

struct ScratchFolder {
  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "cuspid test XXXXXX";
    path = mkdtemp(name.data());
  }
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path path;
};

}  // namespace cuspid::test
