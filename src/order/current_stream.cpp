// Where the calls go that are given no stream.

#include <algorithm>

#include "cuspid/array_facts.hpp"
#include "order/stream_state.hpp"

namespace cuspid {

struct CurrentStream::Entry {
  Stream stream;
  std::shared_ptr<Entry> outer;
  std::atomic<bool> has_ended =
      false;  // Scopes of a language binding may end out of turn, or in another thread.

  static std::shared_ptr<Entry>& innermost() {
    thread_local std::shared_ptr<Entry> entry;
    while (entry && entry->has_ended) entry = std::shared_ptr(entry->outer);
    return entry;
  }
};

namespace {

constinit std::atomic<std::size_t> current_stream_count = 0;

Stream stream_of_library(CUstream handle, int device) {
  if (detail::is_legacy(handle) || handle == CU_STREAM_PER_THREAD)
    return detail::default_stream_on(device, handle);
  return detail::stream_with_handle(handle);
}

int current_device() {
  CUdevice device = 0;
  return detail::device_count() > 1 && CUSPID_CU_STATUS(cuCtxGetDevice, &device) == CUDA_SUCCESS ? device : 0;
}

}  // namespace

CurrentStream::CurrentStream(Stream stream) {
  std::ignore = detail::handle_of(stream);
  entry_ = std::make_shared<Entry>(std::move(stream), Entry::innermost());
  Entry::innermost() = entry_;
  ++current_stream_count;
}

CurrentStream::~CurrentStream() {
  entry_->has_ended = true;
  --current_stream_count;
  std::ignore = Entry::innermost();
}

const Stream* CurrentStream::find() noexcept {
  if (current_stream_count.load(std::memory_order_relaxed) == 0) return nullptr;
  const Entry* entry = Entry::innermost().get();
  return entry != nullptr ? &entry->stream : nullptr;
}

Stream implicit_stream(int device) {
  if (const Stream* current = CurrentStream::find()) {
    if (!current->is_default() || current->has_own_context() || device < 0) return *current;
    return detail::default_stream_on(device, detail::handle_of(*current));
  }
  if (const auto ask_host = native::host_runtime().current_streams) {
    for (CUstream handle : ask_host(device >= 0 ? device : current_device())) {
      const native::HostUnlocked unlocked;
      if (detail::is_held_by_capture(handle)) return stream_of_library(handle, device);
    }
  }
  return detail::default_stream_on(device, detail::handle_of(Stream::default_stream()));
}

Stream implicit_stream(const ArrayFacts& array) {
  const int device = array.space == MemorySpace::device ? array.device_id : -1;
  if (CurrentStream::find() != nullptr || (array.library == nullptr && !array.producer))
    return implicit_stream(device);
  if (array.library == nullptr || array.is_producer_current)
    return stream_of_library(*array.producer, device);
  return stream_of_library(array.library->current_stream(device >= 0 ? device : current_device()), device);
}

}  // namespace cuspid
