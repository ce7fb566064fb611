#include "execution/device_heap.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "execution/guarded_region.hpp"

namespace cuspid::cpu {
namespace {

constexpr std::size_t heap_size = 8 << 20;

struct DeviceHeap {
  GuardedRegion region{heap_size};
  std::mutex mutex;
  std::map<std::byte*, std::size_t> used;
  std::map<std::byte*, std::size_t> unused{{region.begin(), heap_size}};
};

DeviceHeap& device_heap() {
  static auto* const heap = new DeviceHeap;  // Kernels may outlive static destructors.
  return *heap;
}

}  // namespace

void* heap_allocate(std::size_t size) noexcept try {
  if (size > heap_size) return nullptr;
  size = std::max<std::size_t>((size + 15) / 16 * 16, 16);
  DeviceHeap& heap = device_heap();
  const std::scoped_lock lock(heap.mutex);
  const auto room =
      std::ranges::find_if(heap.unused, [&](const auto& range) { return range.second >= size; });
  if (room == heap.unused.end()) return nullptr;
  std::byte* address = room->first + room->second - size;
  heap.used.emplace(address, size);
  room->second -= size;
  if (room->second == 0) heap.unused.erase(room);
  return address;
} catch (const std::bad_alloc&) {
  return nullptr;
}

bool heap_release(void* address) noexcept {
  DeviceHeap& heap = device_heap();
  const std::scoped_lock lock(heap.mutex);
  auto node = heap.used.extract(static_cast<std::byte*>(address));
  if (node.empty()) return false;
  const auto join_next = [&](auto range) {
    if (auto next = heap.unused.extract(range->first + range->second)) range->second += next.mapped();
  };
  const auto range = heap.unused.insert(std::move(node)).position;
  join_next(range);
  if (range != heap.unused.begin()) join_next(std::prev(range));
  return true;
}

}  // namespace cuspid::cpu
