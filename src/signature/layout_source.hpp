#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cuspid/program.hpp"
#include "cuspid/program_cache.hpp"

namespace cuspid::detail {

/// What it takes to compile a source again with debug information, the only place where a compiler tells the
/// members of a struct. That costs a whole compile, so it waits until a launch or a pickle needs them.
class LayoutSource {
 public:
  /// Make it before the compile. `key` is that of the request's cache, or empty if none is used.
  LayoutSource(std::string source, ProgramOptions options, const CompileOptions& request, std::string key);

  /// Hands it to the result of that compile, which nobody else may have yet.
  friend void attach(std::shared_ptr<LayoutSource> self, CodeType type, CodeInfo& info);

  /// The symbols of its kernels; nothing for LTO-IR, which hides them.
  [[nodiscard]] std::optional<std::vector<std::string>> kernels() const;
  [[nodiscard]] bool may_define(const std::string& symbol) const;

  /// The text for CodeInfo::signatures. It is empty if the source no longer compiles, or if a header has
  /// changed, as the layouts might then not be those of the code.
  [[nodiscard]] std::string signatures() const;

 private:
  [[nodiscard]] bool is_unchanged() const;
  [[nodiscard]] std::string compile_for_layouts() const;
  [[nodiscard]] std::string through_cache() const;

  std::string source_;
  ProgramOptions options_;
  CompileOptions request_;
  std::string key_;
  std::string headers_digest_;  // It stands in for a key.
  std::string declarations_;
  std::unique_ptr<DiskCache> cache_;
  mutable std::mutex mutex_;
  mutable std::optional<std::string> signatures_;
};

}  // namespace cuspid::detail
