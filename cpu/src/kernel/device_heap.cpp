#include "kernel/device_heap.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "common/guarded_region.hpp"

namespace cuspid::cpu {
namespace {

constexpr std::size_t heap_size = (8 << 20) + 4096 * heap_gap;

std::size_t room_for(std::size_t size) { return (size + 15) / 16 * 16 + heap_gap; }

struct DeviceHeap {
  GuardedRegion region{heap_size};
  GuardedRegion written{heap_size};
  std::mutex mutex;
  std::map<std::byte*, std::size_t> used;  // With the size that was asked for.
  std::map<std::byte*, std::size_t> unused{{region.begin(), heap_size}};
};

DeviceHeap& device_heap() {
  static auto* const heap = new DeviceHeap;  // Kernels may outlive static destructors.
  return *heap;
}

}  // namespace

void* heap_allocate(std::size_t size) noexcept try {
  if (size > heap_size) return nullptr;
  const std::size_t needed = room_for(size);
  DeviceHeap& heap = device_heap();
  const std::scoped_lock lock(heap.mutex);
  const auto room =
      std::ranges::find_if(heap.unused, [&](const auto& range) { return range.second >= needed; });
  if (room == heap.unused.end()) return nullptr;
  std::byte* address = room->first + room->second - needed;
  heap.used.emplace(address, size);
  room->second -= needed;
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
  node.mapped() = room_for(node.mapped());
  const auto join_next = [&](auto range) {
    if (auto next = heap.unused.extract(range->first + range->second)) range->second += next.mapped();
  };
  const auto range = heap.unused.insert(std::move(node)).position;
  join_next(range);
  if (range != heap.unused.begin()) join_next(std::prev(range));
  return true;
}

DeviceMemory heap_memory() {
  const DeviceHeap& heap = device_heap();
  return {{number_of(heap.region.begin()), heap_size},
          reinterpret_cast<std::uint8_t*>(heap.written.begin()),
          heap_size};
}

bool is_in_heap(std::uintptr_t address) { return heap_memory().holds({address, 1}); }

AddressRange heap_block_near(std::uintptr_t address) {
  DeviceHeap& heap = device_heap();
  const std::scoped_lock lock(heap.mutex);
  const auto range_at = [&](auto block) { return AddressRange{number_of(block->first), block->second}; };
  const auto next = heap.used.upper_bound(reinterpret_cast<std::byte*>(address));
  const AddressRange below = next != heap.used.begin() ? range_at(std::prev(next)) : AddressRange{},
                     above = next != heap.used.end() ? range_at(next) : AddressRange{};
  return below.distance_to(address) <= above.distance_to(address) ? below : above;
}

}  // namespace cuspid::cpu
