#include "cuspid/buffer.hpp"

#include <array>

#include "cuspid/native/text.hpp"
#include "cuspid/version.hpp"
#include "memory/allocation.hpp"

namespace cuspid {
namespace {

/// The free may come from any thread, so a default stream has its context fixed now. A resource of host
/// memory also works without a driver.
Stream stream_for_later(Stream stream) {
  if (!stream.has_own_context() && stream.is_default() && has_driver()) return stream.bound();
  return stream;
}

}  // namespace

Buffer Buffer::adopt(void* data, std::size_t size, std::shared_ptr<MemoryResource> resource, Stream stream) {
  return {std::make_shared<detail::Allocation>(data, size, std::move(resource),
                                               stream_for_later(std::move(stream))),
          data, size};
}

Buffer Buffer::borrow(void* data, std::size_t size, Owner owner) {
  return {
      std::make_shared<detail::Allocation>(data, size, nullptr, Stream::legacy_default(), std::move(owner)),
      data, size};
}

Buffer Buffer::slice(std::size_t offset, std::size_t size) const {
  detail::Allocation& allocation = state();
  detail::check_slice(offset, size, size_, "bytes");
  return {{share(), &allocation}, static_cast<std::byte*>(native()) + offset, size};
}

std::span<std::byte> Buffer::host_bytes() const {
  if (!is_host_accessible())
    throw ExchangeError("the buffer is not host-accessible; copy it to the host first");
  return {static_cast<std::byte*>(native()), size_};
}

void Buffer::order_before(const Stream& consumer) const { state().order_before(consumer); }

void Buffer::set_deallocation_stream(const Stream& stream) const {
  state().note_use(stream.checked_native());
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
Buffer::Face& Buffer::resource_face() const { return state().resource_face; }

int Buffer::device_id() const {
  return state().resource ? state().resource->device_id() : locate(native()).device_id;
}

bool Buffer::is_device_accessible() const {
  return state().resource ? state().resource->is_device_accessible()
                          : locate(native()).space != MemorySpace::host;
}

bool Buffer::is_host_accessible() const {
  return state().resource ? state().resource->is_host_accessible()
                          : locate(native()).space != MemorySpace::device;
}

bool Buffer::is_managed() const {
  return (state().resource && state().resource->is_managed()) ||
         locate(native()).space == MemorySpace::managed;
}

ArrayFacts Buffer::facts() const {
  const MemoryResource* resource = state().resource.get();
  ArrayFacts facts = resource == nullptr ? locate(native()) : ArrayFacts{.data = native()};
  facts.is_owned_by_buffer = true;
  if (resource == nullptr) return facts;
  if (!resource->is_host_accessible()) {
    if (!resource->is_device_accessible())
      throw ExchangeError("the buffer is neither device-accessible nor host-accessible");
    facts.space = MemorySpace::device;
    facts.device_id = resource->device_id();
  } else if (resource->is_device_accessible()) {
    facts.space = is_managed() ? MemorySpace::managed : MemorySpace::pinned;
    if (resource->is_managed()) facts.device_id = resource->device_id();
  }
  return facts;
}

ArrayFacts locate(const void* data) {
  ArrayFacts facts{.data = const_cast<void*>(data)};
  if (!has_driver()) return facts;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned type = 0;
  unsigned managed = 0;
  int device = -1;
  std::array<void*, 3> values{&type, &managed, &device};
  CUSPID_CU(cuPointerGetAttributes, attributes.size(), attributes.data(), values.data(),
            detail::device_pointer(data));
  if (type == 0) return facts;  // The driver has never seen it: ordinary host memory.
  facts.space = managed != 0                 ? MemorySpace::managed
                : type == CU_MEMORYTYPE_HOST ? MemorySpace::pinned
                                             : MemorySpace::device;
  facts.device_id = std::max(device, -1);
  return facts;
}

void detail::check_slice(std::size_t first, std::size_t length, std::size_t available, const char* unit) {
  if (first > available || length > available - first) {
    fail<std::out_of_range>("a slice of ", length, ' ', unit, " from ", first,
                            " does not fit in a buffer of ", available, ' ', unit);
  }
}

}  // namespace cuspid
