#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace cuspid::cpu {

/// A temporary folder that only this user can read, and that goes with the object.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  [[nodiscard]] std::string path(const std::filesystem::path& name = {}) const { return folder_ / name; }
  void write(const std::filesystem::path& name, std::string_view bytes) const;
  [[nodiscard]] std::string read(const std::filesystem::path& name) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace cuspid::cpu
