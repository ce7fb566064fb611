#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cuspid/export.hpp"

namespace cuspid {

class ObjectCode;

struct CUSPID_API CacheEntry {
  std::string value;       ///< The image of compiled code, or any bytes.
  std::string notes = {};  ///< What else Program::compile needs to restore the code; opaque.

  static CacheEntry of(const ObjectCode& code);
  bool operator==(const CacheEntry&) const = default;
};

/// Where Program::compile keeps its results. Threads may share one.
class CUSPID_API ProgramCache {
 public:
  virtual ~ProgramCache() = default;
  [[nodiscard]] virtual std::optional<CacheEntry> get(std::string_view key) = 0;
  /// Program::compile ignores a std::filesystem::filesystem_error from it.
  virtual void put(std::string_view key, const CacheEntry& entry) = 0;
};

/// A cache whose entries can be counted and removed. When their values exceed its size cap, the least
/// recently used go, and a value above the cap does not stay.
class CUSPID_API BoundedCache : public ProgramCache {
 public:
  /// Whether there was such an entry.
  virtual bool erase(std::string_view key) = 0;
  virtual void clear() = 0;

  struct Usage {
    std::size_t entries = 0;
    std::uint64_t bytes = 0;
  };
  [[nodiscard]] virtual Usage usage() const = 0;
  [[nodiscard]] std::optional<std::uint64_t> max_size() const noexcept { return max_size_; }

 protected:
  /// Throws std::invalid_argument for a cap of 0.
  explicit BoundedCache(std::optional<std::uint64_t> max_size);
  [[nodiscard]] bool fits(std::uint64_t bytes) const noexcept { return bytes <= max_size_.value_or(bytes); }

 private:
  std::optional<std::uint64_t> max_size_;
};

class CUSPID_API MemoryCache final : public BoundedCache {
 public:
  explicit MemoryCache(std::optional<std::uint64_t> max_size = std::nullopt);
  ~MemoryCache() override;

  [[nodiscard]] std::optional<CacheEntry> get(std::string_view key) override;
  void put(std::string_view key, const CacheEntry& entry) override;
  bool erase(std::string_view key) override;
  void clear() override;
  [[nodiscard]] Usage usage() const override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A folder that any number of the user's processes can share. A damaged entry reads as a miss.
class CUSPID_API DiskCache final : public BoundedCache {
 public:
  explicit DiskCache(const std::filesystem::path& folder = default_folder(),
                     std::optional<std::uint64_t> max_size = std::nullopt);

  /// CUSPID_CACHE_DIR, or cuspid/program-cache in XDG_CACHE_HOME or ~/.cache.
  static std::filesystem::path default_folder();
  [[nodiscard]] const std::filesystem::path& folder() const noexcept { return folder_; }

  [[nodiscard]] std::optional<CacheEntry> get(std::string_view key) override;
  /// Throws std::filesystem::filesystem_error if the folder cannot be written.
  void put(std::string_view key, const CacheEntry& entry) override;
  bool erase(std::string_view key) override;
  void clear() override;
  [[nodiscard]] Usage usage() const override;

 private:
  std::filesystem::path folder_;
};

/// The cache of cuspid::compile: the default folder, capped at CUSPID_CACHE_SIZE bytes or 1 GiB. Null if
/// that variable is 0.
CUSPID_API std::unique_ptr<DiskCache> default_cache();

}  // namespace cuspid
