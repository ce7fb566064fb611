#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "cuspid/buffer.hpp"
#include "cuspid/location.hpp"

namespace cuspid {

namespace detail {
class VirtualRange;
}

struct VirtualMemoryResourceOptions {
  // The numbers are the driver's.
  enum class HandleType : std::uint8_t { none = 0, posix_fd = 1, fabric = 8 };
  enum class Access : std::uint8_t { none = 0, read = 1, read_write = 3 };

  bool is_managed = false;
  Location::Kind location = Location::Kind::device;  ///< The resource's device, or the host.
  HandleType handle_type = HandleType::posix_fd;     ///< How the memory could be shared.
  bool minimum_granularity = false;                  ///< Round sizes up less than the driver recommends.
  bool gpu_direct_rdma = false;
  std::uintptr_t addr_hint = 0;
  std::size_t addr_align = 0;  ///< A power of two, or 0.
  std::vector<Device> peers = {};
  Access self_access = Access::read_write;
  Access peer_access = Access::read_write;
};

/// Memory that can grow without being copied. Allocating and freeing are synchronous.
class CUSPID_API VirtualMemoryResource : public MemoryResource {
 public:
  using Options = VirtualMemoryResourceOptions;

  /// Throws std::runtime_error if the device lacks virtual memory, or RDMA when that is asked for.
  explicit VirtualMemoryResource(const Device& device, Options options = {});
  ~VirtualMemoryResource() override;

  /// The size is rounded up to the granularity.
  [[nodiscard]] Buffer allocate(std::size_t size, const Stream& stream) override {
    return allocate(size, stream, options_);
  }
  /// `options` must name the location that the resource has.
  [[nodiscard]] Buffer allocate(std::size_t size, const Stream& stream, const Options& options);
  /// Waits for the work on `stream` first.
  void deallocate(void* data, std::size_t size, const Stream& stream) override;

  /// A buffer of at least `size` bytes that starts with the memory of `buffer`, at the same address if the
  /// addresses after it are free. `buffer` stays valid either way.
  [[nodiscard]] Buffer grow(const Buffer& buffer, std::size_t size) { return grow(buffer, size, options_); }
  [[nodiscard]] Buffer grow(const Buffer& buffer, std::size_t size, const Options& options);

  [[nodiscard]] bool is_device_accessible() const override { return !is_host_accessible(); }
  [[nodiscard]] bool is_host_accessible() const override {
    return options_.location != Location::Kind::device;
  }
  [[nodiscard]] int device_id() const override { return is_host_accessible() ? -1 : device_.ordinal(); }

 private:
  void check(const Options& options) const;
  Buffer adopt(std::unique_ptr<detail::VirtualRange> range, const Stream& stream);

  Device device_;
  Options options_;
  std::mutex mutex_;
  std::map<void*, std::unique_ptr<detail::VirtualRange>> ranges_;
};

}  // namespace cuspid
