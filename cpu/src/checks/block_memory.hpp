#pragma once

#include <array>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checks/launch_checks.hpp"

namespace cuspid::cpu {

/// Where the block that runs on a host thread has its own memory.
struct BlockAddresses {
  AddressRange stack;
  std::uintptr_t thread_locals;
  AddressRange dynamic_shared;
  const int* patience;  ///< That of abi::State.
};

/// Finds the memory that an access belongs to, and keeps the state of shared memory.
class BlockMemory {
 public:
  BlockMemory(LaunchChecks& launch, const BlockAddresses& addresses);

  /// Shared memory starts unwritten.
  void begin_block();

  /// What `site` touched last, which most likely holds its next access too.
  [[nodiscard]] const Region& guess(Site site) const { return recent_[site % recent_.size()]; }
  /// Throws a Fault unless one region holds all of `access`. Null if there is nothing more to check.
  WatchedMemory* find(const AddressRange& access, Site site, const char* verb);

  /// Makes it a fault for the running thread to touch `element`, which it has reached from `slice`.
  void forbid(const AddressRange& element, const AddressRange& slice);
  void pause() { stray_.reset(); }

  [[nodiscard]] bool is_shared(std::uintptr_t address) const {
    return thread_locals_.holds({address, 1}) || addresses_.dynamic_shared.holds({address, 1});
  }
  /// Words for an address in `memory`.
  [[nodiscard]] std::string describe(const WatchedMemory& memory, std::uintptr_t address) const;

 private:
  struct Shared {
    explicit Shared(const AddressRange& range)
        : written(range.size), memory({range, written.data(), range.size}) {}

    std::vector<std::uint8_t> written;
    WatchedMemory memory;
  };

  struct Stray {
    AddressRange element;
    AddressRange slice;
  };

  Region region_of(const AddressRange& access);
  Region locate(const AddressRange& access);
  Region add_shared(const AddressRange& range, std::string name);
  [[nodiscard]] std::string describe_stray(const AddressRange& access) const;

  LaunchChecks& launch_;
  const BlockAddresses addresses_;
  const AddressRange thread_locals_;
  std::array<Region, 256> recent_{};
  std::optional<Stray> stray_;
  std::map<std::uintptr_t, Region> regions_;
  std::list<Shared> shared_;
};

}  // namespace cuspid::cpu
