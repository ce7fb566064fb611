#include "memory/guarded_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <map>

#include "driver/failure.hpp"
#include "kernel/grid.hpp"

namespace cuspid::cpu::driver {
namespace {

constexpr std::size_t guard_size = 256 << 10;
constexpr std::size_t quarantine_count = 4096;
constexpr std::size_t quarantine_size = std::size_t{64} << 30;
constexpr int reserve_only = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

const auto page_size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));

struct Reservation {
  std::size_t length;  // With both guards.
  std::uintptr_t data;
  std::size_t size;
  bool is_open = false;
};

struct Reservations {
  std::map<std::uintptr_t, Reservation> by_start;
  std::deque<std::uintptr_t> quarantine;
  std::size_t quarantined_size = 0;
};
Reservations& reservations = *new Reservations;

std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

std::uintptr_t reservation_start(std::span<std::byte> pages) {
  return reinterpret_cast<std::uintptr_t>(pages.data()) - guard_size;
}

[[noreturn]] void fail_to_map(std::size_t size) {
  fail(CUDA_ERROR_OUT_OF_MEMORY, "the system refused to map ", size, " bytes");
}

/// An allocation takes two of the process's mappings. A quarter of them is left for threads and the heap.
void check_mapping_count() {
  static const std::size_t most = [] {
    std::size_t mappings = 65530;
    std::ifstream("/proc/sys/vm/max_map_count") >> mappings;
    return mappings * 3 / 8;
  }();
  if (reservations.by_start.size() - reservations.quarantine.size() < most) return;
  fail(CUDA_ERROR_OUT_OF_MEMORY, "the CPU device can hold ", most,
       " allocations at once; raise vm.max_map_count for more");
}

}  // namespace

GuardedPages::GuardedPages(std::size_t size) : size_(size) {
  check_mapping_count();
  const std::size_t length = round_up(size, page_size);
  void* start = mmap(nullptr, length + 2 * guard_size, PROT_NONE, reserve_only, -1, 0);
  if (start == MAP_FAILED) fail_to_map(size);
  pages_ = {static_cast<std::byte*>(start) + guard_size, length};
  data_ = pages_.data() + length - round_up(size, alignment);
  reservations.by_start[reservation_start(pages_)] = {length + 2 * guard_size,
                                                      reinterpret_cast<std::uintptr_t>(data_), size};
}

GuardedPages::~GuardedPages() {
  close();
  auto& [by_start, quarantine, quarantined_size] = reservations;
  quarantine.push_back(reservation_start(pages_));
  quarantined_size += size_;
  while (quarantine.size() > quarantine_count || quarantined_size > quarantine_size) {
    const auto oldest = by_start.extract(quarantine.front());
    quarantine.pop_front();
    quarantined_size -= oldest.mapped().size;
    munmap(reinterpret_cast<void*>(oldest.key()), oldest.mapped().length);
  }
}

void GuardedPages::open() {
  if (is_open_) return;
  if (mprotect(pages_.data(), pages_.size(), PROT_READ | PROT_WRITE) != 0) fail_to_map(size_);
  is_open_ = reservations.by_start[reservation_start(pages_)].is_open = true;
  std::ranges::fill(padding_before(), canary);
  std::ranges::fill(padding_after(), canary);
}

void GuardedPages::close() {
  if (!is_open_) return;
  is_open_ = reservations.by_start[reservation_start(pages_)].is_open = false;
  // A new mapping also drops the old pages. It can fail only where the process has too many mappings.
  if (mmap(pages_.data(), pages_.size(), PROT_NONE, reserve_only | MAP_FIXED, -1, 0) == MAP_FAILED) {
    madvise(pages_.data(), pages_.size(), MADV_DONTNEED);
  }
}

std::span<std::byte> GuardedPages::padding_before() const {
  return {is_open_ && data_ != pages_.data() ? data_ - alignment : data_, data_};
}

std::span<std::byte> GuardedPages::padding_after() const {
  return {data_ + size_, is_open_ ? round_up(size_, alignment) - size_ : 0};
}

const std::byte* GuardedPages::take_damage() const {
  for (const std::span<std::byte> padding : {padding_after(), padding_before()}) {
    const auto damaged = std::ranges::find_if(padding, [](std::byte value) { return value != canary; });
    if (damaged == padding.end()) continue;
    std::ranges::fill(padding, canary);
    return &*damaged;
  }
  return nullptr;
}

std::optional<std::string> describe_guarded_address(std::uintptr_t address) {
  const auto next = reservations.by_start.upper_bound(address);
  if (next == reservations.by_start.begin()) return std::nullopt;
  const auto& [start, near] = *std::prev(next);
  if (address - start >= near.length) return std::nullopt;
  const std::string allocation =
      text_of("a ", near.size, "-byte allocation", near.is_open ? "" : " that was freed");
  if (address < near.data) return text_of(near.data - address, " bytes before ", allocation);
  if (address - near.data < near.size) return text_of(address - near.data, " bytes into ", allocation);
  return text_of(address - near.data - near.size, " bytes past the end of ", allocation);
}

bool is_mapped(std::uintptr_t address, std::size_t size) {
  const std::size_t offset = address % page_size;
  return address + size >= address &&
         msync(reinterpret_cast<void*>(address - offset), offset + size, MS_ASYNC) == 0;
}

}  // namespace cuspid::cpu::driver
