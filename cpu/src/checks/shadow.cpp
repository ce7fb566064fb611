#include "checks/shadow.hpp"

#include <sys/mman.h>

#include <cstring>
#include <mutex>
#include <new>

namespace cuspid::cpu {
namespace {

constexpr std::size_t slab_size = 256 << 10;

struct SlabPool {
  std::mutex mutex;
  std::vector<std::byte*> idle;
  std::size_t total = 0;
  std::size_t surplus = 0;  // Bytes that trim_for has yet to find a whole slab for.
};

SlabPool& slab_pool() {
  static auto* const pool = new SlabPool;  // Kernels may outlive static destructors.
  return *pool;
}

std::byte* take_slab() {
  SlabPool& pool = slab_pool();
  const std::scoped_lock lock(pool.mutex);
  if (!pool.idle.empty()) {
    std::byte* slab = pool.idle.back();
    pool.idle.pop_back();
    return slab;
  }
  pool.idle.reserve(std::bit_ceil(pool.total + 1));  // Giving a slab back cannot fail.
  void* slab = mmap(nullptr, slab_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (slab == MAP_FAILED) throw std::bad_alloc();
  ++pool.total;
  return static_cast<std::byte*>(slab);
}

}  // namespace

ShadowArena::~ShadowArena() {
  SlabPool& pool = slab_pool();
  const std::scoped_lock lock(pool.mutex);
  pool.idle.insert(pool.idle.end(), slabs_.rbegin(), slabs_.rend());
}

void* ShadowArena::take(std::size_t size) {
  size = (size + 63) / 64 * 64;
  if (size > left_) {
    slabs_.reserve(std::bit_ceil(slabs_.size() + 1));
    slabs_.push_back(take_slab());
    left_ = slab_size;
  }
  left_ -= size;
  return std::memset(slabs_.back() + (slab_size - left_ - size), 0, size);
}

void ShadowArena::trim_for(std::size_t size) noexcept {
  constexpr std::size_t most_shadow_per_byte = plane_count * sizeof(Record), always_kept = 8;
  SlabPool& pool = slab_pool();
  const std::scoped_lock lock(pool.mutex);
  for (pool.surplus += size * most_shadow_per_byte; pool.surplus >= slab_size; pool.surplus -= slab_size) {
    if (pool.idle.size() <= always_kept) break;
    munmap(pool.idle.back(), slab_size);
    pool.idle.pop_back();
    --pool.total;
  }
  pool.surplus %= slab_size;
}

Cell* ShadowPage::add(Plane plane, ShadowArena& arena) {
  auto* cells = static_cast<Cell*>(arena.take(cell_count() * sizeof(Cell)));
  Cell* earlier = nullptr;
  return planes[static_cast<unsigned>(plane)].compare_exchange_strong(earlier, cells) ? cells : earlier;
}

Shadow::Shadow(std::uintptr_t begin, std::size_t size)
    : first_page_(begin / ShadowPage::size),
      slots_(static_cast<Slot*>(std::calloc(size / ShadowPage::size + 2, sizeof(Slot))), &std::free) {
  if (slots_ == nullptr) throw std::bad_alloc();
}

ShadowPage& Shadow::page(std::uintptr_t address, unsigned shift, ShadowArena& arena) {
  ShadowPage* coarse = find(address);
  while (coarse == nullptr || coarse->shift > shift) {
    auto* fine = new (arena.take(sizeof(ShadowPage))) ShadowPage{shift, {}};
    for (unsigned number = 0; number < plane_count; ++number) {
      const Plane plane{number};
      if (coarse == nullptr || coarse->find(plane) == nullptr) continue;
      for (std::size_t i = 0; i < fine->cell_count(); ++i)
        fine->set(plane, i, coarse->get(plane, i >> (coarse->shift - shift)), arena);
    }
    if (slot(address).compare_exchange_strong(coarse, fine)) return *fine;
  }
  return *coarse;
}

void Shadow::forget(std::uintptr_t begin, std::size_t size) {
  for (std::size_t part = 0; size > 0; begin += part, size -= part) {
    const std::size_t offset = begin % ShadowPage::size;
    part = std::min(size, ShadowPage::size - offset);
    const ShadowPage* page = find(begin);
    if (page == nullptr) continue;
    const std::size_t first = offset >> page->shift, last = (offset + part - 1) >> page->shift;
    for (const std::atomic<Cell*>& plane : page->planes) {
      Cell* cells = plane.load(std::memory_order_acquire);
      for (std::size_t i = first; cells != nullptr && i <= last; ++i)
        cells[i].store(0, std::memory_order_relaxed);
    }
  }
}

}  // namespace cuspid::cpu
