#pragma once

#include <cuda.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "base/argument_slice.hpp"
#include "common/text.hpp"
#include "kernel/module.hpp"

namespace cuspid::cpu {

namespace abi = ::__cuspid;

/// What fills the padding between the end of an allocation and its guard page.
inline constexpr std::byte canary{0xCB};

inline constexpr std::size_t max_dynamic_shared_size = 256 * 1024;

struct Extent {
  unsigned x = 1, y = 1, z = 1;

  [[nodiscard]] std::uint64_t volume() const { return std::uint64_t{x} * y * z; }
};

/// Where in a grid something happened.
struct Place {
  abi::Index block;
  std::optional<abi::Index> thread;
};

inline std::string index_text(const abi::Index& index) {
  return text_of('(', index.x, ", ", index.y, ", ", index.z, ')');
}

inline std::string place_text(const Place& place) {
  return "block " + index_text(place.block) + (place.thread ? ", thread " + index_text(*place.thread) : "");
}

/// An allocation, as the checks see it.
struct DeviceMemory : AddressRange {
  std::uint8_t* written = nullptr;  ///< A flag for each byte; null if all count as written.
  std::size_t scribbled_size = 0;   ///< The rest began as zeros.
};

/// What a running grid asks of the driver. Calls come from any thread, and never from a signal handler.
class GridHost {
 public:
  /// Words that follow an address in an error, such as "4 bytes past the end of a 400-byte allocation".
  virtual std::string describe_address(const void* address) = 0;

  /// The live allocation that holds `address`. It stays accessible until the grid has finished.
  virtual std::optional<DeviceMemory> find_memory(std::uintptr_t address) = 0;

  /// The canaries of the live allocation that holds `address`, which may be any number; else empty. Those of
  /// a kernel's arguments are watched while it runs, which tells what thread wrote to them.
  virtual std::span<const std::byte> padding_after(const void* address) = 0;

  /// The first overwritten canary of any allocation, or null. Called once, when the grid has finished.
  virtual const void* find_damaged_canary() = 0;

  /// Device code called cudaGraphSetConditional. Returning false makes that a fault.
  virtual bool set_conditional(unsigned long long handle, unsigned value) = 0;

 protected:
  ~GridHost() = default;
};

/// A launch that the driver has checked.
struct GridLaunch {
  Extent grid;
  Extent block;
  std::size_t dynamic_shared_size = 0;
  bool cooperative = false;              ///< All blocks are resident at once, each on a thread of its own.
  std::span<const std::byte> arguments;  ///< Laid out as KernelCode::parameters says, with any alignment.
  bool is_checked = false;               ///< Only a module with a memory map can be.
  std::span<const detail::ArgumentSlice> slices;  ///< What the arrays among the arguments cover.
  unsigned worker_count = 1;                      ///< Host threads that share the blocks.
};

struct Fault {
  CUresult status;
  std::string text;  ///< Names the kernel, block and thread.
};

}  // namespace cuspid::cpu
