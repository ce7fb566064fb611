// Buffer's copies and fills.

#include <cstring>

#include "base/capture.hpp"
#include "base/stream_state.hpp"
#include "cuspid/buffer.hpp"
#include "cuspid/native/text.hpp"
#include "memory/allocation.hpp"

namespace cuspid {
namespace {

using detail::device_pointer;

void check_equal_sizes(std::size_t source, std::size_t destination) {
  if (source != destination) {
    fail<std::invalid_argument>("buffer sizes mismatch: the source has ", source,
                                " bytes and the destination ", destination);
  }
}

void copy_and_wait(void* destination, const void* source, std::size_t size, const Stream& stream) {
  if (stream.is_capturing()) {
    throw std::runtime_error("a copy that waits for its result cannot run on a capturing stream");
  }
  // Earlier work is waited for first, since that wait can be interrupted and the copy cannot.
  stream.sync();
  const detail::StreamScope scope(stream);
  CUSPID_CU(cuMemcpyAsync, device_pointer(destination), device_pointer(source), size, scope.handle());
  CUSPID_CU(cuStreamSynchronize, scope.handle());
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
  const detail::StreamScope scope(stream);
  detail::retain_if_capturing(scope.handle(), share());
  detail::retain_if_capturing(scope.handle(), source.share());
  CUSPID_CU(cuMemcpyAsync, to, from, size_, scope.handle());
}

void Buffer::upload(std::span<const std::byte> source, const Stream& stream) const {
  void* data = checked_native();
  check_equal_sizes(source.size(), size_);
  copy_and_wait(data, source.data(), size_, stream);
}

void Buffer::download(std::span<std::byte> destination, const Stream& stream) const {
  const void* data = checked_native();
  check_equal_sizes(size_, destination.size());
  copy_and_wait(destination.data(), data, size_, stream);
}

void Buffer::fill(std::span<const std::byte> pattern, const Stream& stream) const {
  const CUdeviceptr address = device_pointer(checked_native());
  const std::size_t width = pattern.size();
  if (width != 1 && width != 2 && width != 4) {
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
  detail::retain_if_capturing(scope.handle(), share());
  if (width == 1) {
    CUSPID_CU(cuMemsetD8Async, address, load_word<std::uint8_t>(pattern), size_, scope.handle());
  } else if (width == 2) {
    CUSPID_CU(cuMemsetD16Async, address, load_word<std::uint16_t>(pattern), size_ / 2, scope.handle());
  } else {
    CUSPID_CU(cuMemsetD32Async, address, load_word<std::uint32_t>(pattern), size_ / 4, scope.handle());
  }
}

}  // namespace cuspid
