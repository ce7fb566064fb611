#pragma once

#include <array>
#include <atomic>
#include <forward_list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "checks/record_lists.hpp"
#include "checks/shadow.hpp"
#include "checks/thread_order.hpp"
#include "common/suspends.hpp"
#include "kernel/grid.hpp"

namespace cuspid::cpu {

/// An allocation or a variable, with what the launch has done to it.
struct WatchedMemory : DeviceMemory {
  explicit WatchedMemory(const DeviceMemory& memory) : DeviceMemory(memory), shadow(begin, size) {}

  [[nodiscard]] std::atomic_ref<std::uint8_t> flag(std::uintptr_t address) const {
    return std::atomic_ref(written[address - begin]);
  }
  [[nodiscard]] bool is_written(std::uintptr_t address) const {
    return written == nullptr || flag(address).load(std::memory_order_relaxed) != 0;
  }
  /// For the checks' quick path, which sanitizers leave alone.
  template <std::size_t count>
  [[nodiscard, gnu::always_inline]] CUSPID_SUSPENDS bool is_wholly_written(std::uintptr_t address) const {
    return written == nullptr || __builtin_memcmp(written + (address - begin), all_set.data(), count) == 0;
  }
  template <std::size_t count>
  [[gnu::always_inline]] CUSPID_SUSPENDS void mark_written(std::uintptr_t address) const {
    if (written != nullptr) __builtin_memcpy(written + (address - begin), all_set.data(), count);
  }
  void mark_written(std::uintptr_t address, std::size_t count) const {
    if (written == nullptr) return;
    std::uint8_t* first = written + (address - begin);
    for (std::size_t i = 0; i < count; ++i) std::atomic_ref(first[i]).store(1, std::memory_order_relaxed);
  }

  /// As much around `access` as the kernel may use without a gap; empty if it may not use all of `access`.
  [[nodiscard]] AddressRange offered_range(const AddressRange& access) const;

  static constexpr std::string_view all_set = "\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1";

  Shadow shadow;
  bool is_shared = false;
  std::string name;                           ///< Of a variable, or of dynamic shared memory.
  std::vector<detail::ArgumentSlice> slices;  ///< All of it that the arguments offer; empty for the whole.
  std::atomic<bool> is_leaked = false;  ///< The kernel has loaded a pointer into it, which may lead anywhere.
};

/// Addresses that a kernel may use.
struct Region : AddressRange {
  WatchedMemory* memory = nullptr;  ///< Null for what is constant or a thread's own.
};

struct Race {
  std::string target;
  Record later, earlier;
  bool later_wrote, earlier_wrote;
};

/// What the blocks of a checked launch share.
class LaunchChecks {
 public:
  /// What belongs to one host thread, but must last as long as the launch.
  struct alignas(64) Worker {
    std::atomic<Record> storing = 0;  ///< A write that has its record, and perhaps not yet its value.
    ShadowArena arena;
  };

  LaunchChecks(const Module& code, const GridLaunch& shape, GridHost& driver);

  Worker& add_worker();
  [[nodiscard]] bool is_being_stored(Record write) const;

  /// What holds the whole of `access` outside shared memory and the heap, slices aside; else an empty region.
  Region find(const AddressRange& access);
  WatchedMemory& heap();
  /// Words that follow the address of an access which `find` has refused.
  std::string describe_stray(const AddressRange& access);

  /// For the module's code.
  [[nodiscard]] const abi::ParameterRange* parameter_ranges() const { return parameter_ranges_.data(); }
  [[nodiscard]] bool has_slices() const { return !sliced_.empty(); }
  void note_loaded_pointer(std::uintptr_t value) const;

  /// Keeps the records of atomics on one address in the order of the atomics themselves.
  std::atomic<bool>& lock_for(std::uintptr_t address) { return locks_[address / 16 % locks_.size()].is_held; }

  /// Some reads race only if it never turns out that they wait for a change, or prepare an atomic one.
  void suspect(Site read, Race race);
  void excuse(Site read);
  /// Once all blocks have finished.
  [[nodiscard]] std::optional<Race> unexcused_race() const;

  [[nodiscard]] Place place_of(Record record) const;
  /// `code` is where a call from the module returns to.
  [[nodiscard]] Site site_of(const void* code) const {
    return static_cast<Site>((number_of(code) - number_of(module.at(0))) / 4);
  }
  [[nodiscard]] std::string line_of(Site site) const;
  /// What follows the place of the later access in an error.
  [[nodiscard]] std::string describe(const Race& race) const;

  const Module& module;
  const GridLaunch& launch;
  GridHost& host;
  GridOrder order;
  RecordLists::Allowance spare_links = RecordLists::links_of_a_launch;

 private:
  struct alignas(64) Lock {
    std::atomic<bool> is_held = false;
  };
  struct ListedWorker : Worker {
    ListedWorker* next = nullptr;
  };

  WatchedMemory* find_memory(std::uintptr_t address);
  void apply_slices();

  std::mutex mutex_;
  std::forward_list<ListedWorker> workers_;
  std::atomic<ListedWorker*> last_worker_ = nullptr;
  std::map<std::uintptr_t, WatchedMemory> memories_;
  std::optional<WatchedMemory> heap_;
  std::vector<WatchedMemory*> sliced_;
  std::array<abi::ParameterRange, abi::parameters_with_ranges> parameter_ranges_{};
  std::map<Site, std::optional<Race>> doubts_;  // Empty once excused.
  std::array<Lock, 61> locks_;
};

/// Such as "the shared variable 'tile'".
std::string variable_text(const char* kind, const std::string& symbol);

/// Words for an access that has missed a slice.
std::string slice_text(const AddressRange& access, const AddressRange& slice);

/// Where `access` lies in or around `range`, in words that end before the range's name.
std::string position_text(const AddressRange& access, const AddressRange& range);

}  // namespace cuspid::cpu
