#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>

#include "cuspid/data_type.hpp"
#include "cuspid/handle.hpp"

struct CUstream_st;

namespace cuspid {

struct RecordLayout;

enum class MemorySpace : std::uint8_t {
  host,  ///< Not known to be reachable from a device.
  device,
  pinned,
  managed,
};

/// An array cannot be handed between libraries as asked. Python sees a BufferError.
class CUSPID_API ExchangeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Which earlier work on the same memory a launch or a copy waits for.
enum class Ordering : std::uint8_t {
  by_hand,         ///< None, as in CUDA itself. It is the rule for a Buffer.
  beside_kernels,  ///< Allocations, fills and copies, but no kernel.
  automatic,       ///< All that it could race with. It is the rule for an Array.
};

/// Another library, such as torch, whose current stream may change. It must outlive its arrays.
class ArrayLibrary {
 public:
  virtual ~ArrayLibrary() = default;
  /// Where the calling thread's work in that library goes now.
  [[nodiscard]] virtual CUstream_st* current_stream(int device) const = 0;
  /// Tells it that work which writes one of its arrays has been queued. No lock is held.
  virtual void note_write(const Owner& /*array*/) const {}
};

/// What a launch or a copy must know of an array, besides its shape.
struct ArrayFacts {
  void* data = nullptr;
  DataType type = {};
  MemorySpace space = MemorySpace::host;
  int device_id = -1;
  bool is_readonly = false;
  /// The stream on which the array's own library works. Work on the array waits for it, and it then waits
  /// for that work, so the library neither reads too early nor reuses the memory. It must outlive the array.
  std::optional<CUstream_st*> producer = std::nullopt;
  /// Keep the owner until queued work is done, for want of a producer.
  bool outlives_work = false;
  /// The fields of an element, if `type` cannot tell them. A launch matches them with a struct's members.
  const RecordLayout* record = nullptr;

  /// Its current stream is followed as `producer` is.
  const ArrayLibrary* library = nullptr;
  bool is_producer_current = false;  ///< `producer` is that stream, so the library need not be asked.
  Ordering ordering = Ordering::automatic;

  // The library fills these in.
  bool is_contiguous = true;
  bool is_owned_by_buffer = false;
  std::uintptr_t begin = 0;  ///< With `end`, the addresses that hold all the elements.
  std::uintptr_t end = UINTPTR_MAX;
};

/// Asks the driver where `data` lies. Only the address, the space and the device are set.
CUSPID_API ArrayFacts locate(const void* data);
/// Whether a device can reach all of a range of host memory, and as one piece.
CUSPID_API bool is_reachable_from_device(std::uintptr_t begin, std::uintptr_t end);

}  // namespace cuspid
