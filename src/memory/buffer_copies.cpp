// Buffer's copies and fills.

#include <cstring>

#include "base/stream_state.hpp"
#include "cuspid/copy.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "memory/allocation.hpp"
#include "memory/staging.hpp"

namespace cuspid {
namespace {

using detail::device_pointer;

void check_equal_sizes(std::size_t source, std::size_t destination) {
  if (source != destination) {
    fail<std::invalid_argument>("buffer sizes mismatch: the source has ", source,
                                " bytes and the destination ", destination);
  }
}

CUmemcpyAttributes driver_attributes(const CopyOptions& options) {
  return {static_cast<CUmemcpySrcAccessOrder>(options.src_access_order),
          detail::driver_location(options.src_location_hint),
          detail::driver_location(options.dst_location_hint),
          options.prefer_overlap_with_compute ? CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE
                                              : CU_MEMCPY_FLAG_DEFAULT};
}

void check_batch(const Stream& stream, std::size_t sources, std::size_t destinations, std::size_t options) {
  if (sources != destinations) {
    fail<std::invalid_argument>("copy_batch: srcs length ", sources, " does not match dsts length ",
                                destinations);
  }
  if (sources == 0) throw std::invalid_argument("copy_batch: empty buffers sequence");
  if (options > 1 && options != sources)
    fail<std::invalid_argument>("copy_batch: options length ", options, " does not match buffers length ",
                                sources);
  if (stream.checked_native() == nullptr || stream.native() == CU_STREAM_LEGACY)
    throw TypeMismatch("batched copies and copy options cannot use LEGACY_DEFAULT_STREAM; create a stream");
  if (stream.is_capturing())
    throw TypeMismatch("batched copies and copy options do not support graph capture; use a plain copy");
}

template <class Word>
Word load_word(std::span<const std::byte> bytes) {
  Word word = 0;
  std::memcpy(&word, bytes.data(), sizeof word);
  return word;
}

}  // namespace

void Buffer::copy_from(const Buffer& source, const Stream& stream) const {
  const CUdeviceptr to = device_pointer(checked_native());
  const CUdeviceptr from = device_pointer(source.checked_native());
  check_equal_sizes(source.size_, size_);
  if (to != from && to < from + size_ && from < to + size_)
    throw std::invalid_argument("the buffers overlap, which a queued copy cannot handle; copy between views");
  const detail::StreamScope scope(stream);
  detail::use_on_stream(*this, scope.handle());
  detail::use_on_stream(source, scope.handle());
  CUSPID_CU(cuMemcpyAsync, to, from, size_, scope.handle());
}

void Buffer::upload(std::span<const std::byte> source, const Stream& stream) const {
  void* data = checked_native();
  check_equal_sizes(source.size(), size_);
  detail::copy_and_wait(data, source.data(), size_, stream);
}

void Buffer::download(std::span<std::byte> destination, const Stream& stream) const {
  const void* data = checked_native();
  check_equal_sizes(size_, destination.size());
  detail::copy_and_wait(destination.data(), data, size_, stream);
}

void Buffer::fill(std::uint8_t value, const Stream& stream) const {
  const detail::StreamScope scope(stream);
  detail::use_on_stream(*this, scope.handle());
  CUSPID_CU(cuMemsetD8Async, device_pointer(native()), value, size_, scope.handle());
}

void Buffer::fill(std::span<const std::byte> pattern, const Stream& stream) const {
  const CUdeviceptr address = device_pointer(checked_native());
  const std::size_t width = pattern.size();
  if (width == 1) return fill(load_word<std::uint8_t>(pattern), stream);
  if (width != 2 && width != 4) {
    fail<std::invalid_argument>("a fill value must be 1, 2, or 4 bytes, got ", width);
  }
  if ((size_ & (width - 1)) != 0) {
    fail<std::invalid_argument>("the buffer size (", size_, ") must be divisible by ", width,
                                ", the size of the fill value");
  }
  if ((address & (width - 1)) != 0) {
    fail<std::invalid_argument>("the buffer's address ", native::hex(native()), " is not aligned to the ",
                                width, " bytes of the fill value");
  }
  const detail::StreamScope scope(stream);
  detail::use_on_stream(*this, scope.handle());
  if (width == 2) {
    CUSPID_CU(cuMemsetD16Async, address, load_word<std::uint16_t>(pattern), size_ / 2, scope.handle());
  } else {
    CUSPID_CU(cuMemsetD32Async, address, load_word<std::uint32_t>(pattern), size_ / 4, scope.handle());
  }
}

void copy_batch(const Stream& stream, std::span<const Buffer> sources, std::span<const Buffer> destinations,
                std::span<const CopyOptions> options) {
  check_batch(stream, sources.size(), destinations.size(), options.size());
  const detail::ContextScope scope(stream.context());  // Unlike a single copy, a batch needs one.
  std::vector<CUdeviceptr> from;
  std::vector<CUdeviceptr> to;
  std::vector<std::size_t> sizes;
  std::vector<CUmemcpyAttributes> attributes;
  std::vector<std::size_t> first_copy_of_attributes;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    detail::use_on_stream(sources[i], stream.native());
    detail::use_on_stream(destinations[i], stream.native());
    check_equal_sizes(sources[i].size(), destinations[i].size());
    if (sources[i].size() == 0) continue;  // The driver refuses these in a batch.
    if (attributes.empty() || options.size() > 1) {
      attributes.push_back(driver_attributes(options.empty() ? CopyOptions{} : options[i % options.size()]));
      first_copy_of_attributes.push_back(sizes.size());
      if (attributes.back().srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL)
        detail::require_driver({13, 0}, "the source access order during_api_call");
    }
    from.push_back(device_pointer(sources[i].native()));
    to.push_back(device_pointer(destinations[i].native()));
    sizes.push_back(sources[i].size());
  }
  if (!sizes.empty() && driver_version() >= Version{13, 0}) {
    return CUSPID_CU(cuMemcpyBatchAsync, to.data(), from.data(), sizes.data(), sizes.size(),
                     attributes.data(), first_copy_of_attributes.data(), attributes.size(), stream.native());
  }
  for (std::size_t i = 0; i < sizes.size(); ++i)
    CUSPID_CU(cuMemcpyAsync, to[i], from[i], sizes[i], stream.native());
}

}  // namespace cuspid
