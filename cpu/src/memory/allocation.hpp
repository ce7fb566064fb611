#pragma once

#include <vector>

#include "checks/written_bytes.hpp"
#include "context/context.hpp"
#include "kernel/grid.hpp"
#include "memory/guarded_pages.hpp"

namespace cuspid::cpu::driver {

struct Pool;

enum class MemoryKind { device, pinned, managed };

/// What a page of managed memory has been told. Nothing moves, since there is only one memory.
struct PageAdvice {
  bool read_mostly = false;
  CUmemLocation preferred{};
  CUmemLocation last_prefetch{};
  std::uint32_t accessed_by = 0;  ///< Bit 0 is the host, and bit n + 1 is device n.
};

/// A range of addresses that the driver knows, for as long as the object lives.
class Allocation final : public Object, public std::enable_shared_from_this<Allocation> {
 public:
  struct Origin {
    MemoryKind kind;
    CUdevice device;
    std::shared_ptr<Context> context;  ///< Null for memory that outlives contexts.
    std::shared_ptr<Pool> pool;
    unsigned flags = 0;
  };

  /// Keeps the memory accessible while the driver's mutex is free.
  class Use {
   public:
    explicit Use(Allocation& allocation);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    std::shared_ptr<Allocation> allocation_;
  };

  /// Reserves guarded addresses, which `open` makes usable.
  Allocation(Origin source, std::size_t byte_count);
  /// Describes memory that is not the driver's: registered host memory, or a variable that `owner` holds.
  Allocation(Origin source, void* data, std::size_t byte_count, std::shared_ptr<const void> owner = {});
  ~Allocation() override;

  /// Gives the allocation to the user, who has to free it, and counts it against its pool or device.
  void hand_out();
  /// Undoes `hand_out`. The memory stays usable until `close`, for the sake of queued work.
  [[nodiscard]] std::shared_ptr<Allocation> take_back();
  [[nodiscard]] bool is_handed_out() const { return self_ != nullptr; }

  void open();
  /// Fails if a canary was overwritten.
  void close();
  [[nodiscard]] bool is_open() const { return is_open_; }

  /// Null for memory that is not the driver's.
  [[nodiscard]] const GuardedPages* pages() const { return pages_ ? &*pages_ : nullptr; }
  [[nodiscard]] CUdeviceptr address() const { return address_; }
  /// Fails unless `count` bytes from `start`, which is in the allocation, fit in it.
  void check_range(CUdeviceptr start, std::size_t count) const;

  /// Null if all of it counts as written, as does whatever the host can write.
  [[nodiscard]] WrittenBytes* written() { return written_ ? &*written_ : nullptr; }
  DeviceMemory for_checks();
  /// Makes a part of it as good as new for the checks.
  void mark_unset(CUdeviceptr start, std::size_t count);
  /// What the kernels of `context` may do with it.
  [[nodiscard]] CUmemAccess_flags access_from(const Context& context) const;

  const Origin origin;
  const std::size_t size;
  std::vector<PageAdvice> advice;  ///< Empty until the first advice.

 private:
  std::optional<GuardedPages> pages_;
  std::optional<WrittenBytes> written_;
  CUdeviceptr address_;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<Allocation> self_;
  bool is_open_ = false;
  int uses_ = 0;
};

/// Makes an open allocation and hands it out.
Allocation& allocate(const Allocation::Origin& origin, std::size_t size);

/// The allocation that holds an address, or null.
Allocation* find_allocation(CUdeviceptr address);

/// Fails unless the user holds an allocation that starts at `address`.
Allocation& allocation_to_free(CUdeviceptr address);

const std::map<CUdeviceptr, Allocation*>& all_allocations();
inline std::size_t allocation_count() { return all_allocations().size(); }

std::string describe_address(CUdeviceptr address);

inline void* as_pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }
inline CUdeviceptr as_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace cuspid::cpu::driver
