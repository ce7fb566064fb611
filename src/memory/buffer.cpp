#include "cuspid/buffer.hpp"

#include <array>

#include "cuspid/version.hpp"
#include "memory/allocation.hpp"

namespace cuspid {
namespace {

struct PointerFacts {
  int device_id;
  bool is_device_accessible;
  bool is_host_accessible;
  bool is_managed;
};

PointerFacts query_pointer(const void* data) {
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned type = 0;
  unsigned managed = 0;
  int device = -1;
  std::array<void*, 3> values{&type, &managed, &device};
  CUSPID_CU(cuPointerGetAttributes, attributes.size(), attributes.data(), values.data(),
            detail::device_pointer(data));
  if (type == 0) return {-1, false, true, false};  // The driver has never seen it: ordinary host memory.
  return {device, true, type == CU_MEMORYTYPE_HOST || managed != 0, managed != 0};
}

/// The free may come from any thread, so a default stream has its context fixed now. A resource of host
/// memory also works without a driver.
Stream stream_for_later(const Stream& stream) {
  static_cast<void>(stream.state());
  return stream.is_default() && has_driver() ? stream.bound() : stream;
}

}  // namespace

Buffer Buffer::adopt(void* data, std::size_t size, std::shared_ptr<MemoryResource> resource,
                     const Stream& stream) {
  return {std::make_shared<detail::Allocation>(data, size, std::move(resource), stream_for_later(stream)),
          data, size};
}

Buffer Buffer::borrow(void* data, std::size_t size, Owner owner) {
  return {
      std::make_shared<detail::Allocation>(data, size, nullptr, Stream::legacy_default(), std::move(owner)),
      data, size};
}

void Buffer::set_deallocation_stream(const Stream& stream) const {
  Stream replaced = stream_for_later(stream);  // Dropped after the lock, as that may destroy a stream.
  const std::scoped_lock lock(state().stream_mutex);
  std::swap(state().deallocation_stream, replaced);
}

void Buffer::close(const Stream& deallocation_stream) {
  if (!is_closed()) Buffer(*this).set_deallocation_stream(deallocation_stream);
  close();
}

std::shared_ptr<MemoryResource> Buffer::memory_resource() const {
  return is_closed() ? nullptr : state().resource;
}
const Owner& Buffer::owner() const { return state().owner; }
Owner& Buffer::resource_face() const { return state().resource_face; }

int Buffer::device_id() const {
  return state().resource ? state().resource->device_id() : query_pointer(native()).device_id;
}

bool Buffer::is_device_accessible() const {
  return state().resource ? state().resource->is_device_accessible()
                          : query_pointer(native()).is_device_accessible;
}

bool Buffer::is_host_accessible() const {
  return state().resource ? state().resource->is_host_accessible()
                          : query_pointer(native()).is_host_accessible;
}

bool Buffer::is_managed() const {
  return (state().resource && state().resource->is_managed()) || query_pointer(native()).is_managed;
}

}  // namespace cuspid
