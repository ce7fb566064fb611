#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace cuspid::cpu::driver {

/// Memory that ends as close to an inaccessible page as its alignment allows, with canaries in the gap and
/// before its start. Its addresses stay inaccessible for a while after it is gone.
class GuardedPages {
 public:
  static constexpr std::size_t alignment = 256;

  /// Only reserves addresses.
  explicit GuardedPages(std::size_t size);
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;
  ~GuardedPages();

  void open();
  /// Makes the memory inaccessible and gives it back to the system.
  void close();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] bool is_open() const { return is_open_; }
  /// Empty while closed.
  [[nodiscard]] std::span<std::byte> padding_after() const;
  /// The first canary that was overwritten, or null. Repairs them, so that one bug is reported once.
  [[nodiscard]] const std::byte* take_damage() const;

 private:
  [[nodiscard]] std::span<std::byte> padding_before() const;

  std::size_t size_;
  std::span<std::byte> pages_;
  std::byte* data_;
  bool is_open_ = false;
};

/// Where an address lies in or around guarded memory, live or freed.
std::optional<std::string> describe_guarded_address(std::uintptr_t address);

/// Whether the process has memory at every address of the range.
bool is_mapped(std::uintptr_t address, std::size_t size);

}  // namespace cuspid::cpu::driver
