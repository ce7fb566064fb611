#include "checks/block_checker.hpp"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

#include "checks/written_bytes.hpp"
#include "common/text.hpp"

namespace cuspid::cpu {
namespace {

const std::byte* bytes_at(std::uintptr_t address) { return reinterpret_cast<const std::byte*>(address); }

/// A thread that is about to overflow its stack must do so before it takes a lock.
CUSPID_SUSPENDS void probe_stack() {
  static_cast<void>(*(static_cast<const volatile char*>(__builtin_frame_address(0)) - (64 << 10)));
}

}  // namespace

BlockChecker::BlockChecker(LaunchChecks& launch, const BlockAddresses& addresses)
    : launch_(launch),
      worker_(launch.add_worker()),
      code_begin_(number_of(launch.module.at(0))),
      has_slices_(launch.has_slices()),
      order_(launch.order, static_cast<unsigned>(launch.launch.block.volume())),
      memory_(launch, addresses) {}

void BlockChecker::begin_block(std::uint64_t block) {
  order_.begin_block(block);
  memory_.begin_block();
  polls_.clear();
}

std::optional<Finding> BlockChecker::end_block() {
  if (atomic_ && atomic_->lock != nullptr) atomic_->lock->store(false, std::memory_order_release);
  atomic_.reset();
  if (unset_read_) return unset_read_;
  return fault_ ? std::optional(Finding{launch_.place_of(order_.origin()), *fault_}) : std::nullopt;
}

template <class Body>
bool BlockChecker::attempt(Body body) noexcept {
  try {
    probe_stack();
    body();
    return true;
  } catch (Fault& fault) {
    fault_ = std::move(fault);
  } catch (const std::exception&) {
    fault_ = {CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "out of memory"};
  }
  return false;
}

bool BlockChecker::access(const void* address, std::size_t size, bool is_write, AccessKind kind,
                          const void* code) noexcept {
  return attempt([&] {
    // Of a copy of a struct, the write is announced before the read, and has yet to happen.
    if (is_write) compare_overwrites();
    const AddressRange range{number_of(address), size};
    const Site site = site_of(code);
    WatchedMemory* memory = size > 0 ? memory_.find(range, site, is_write ? "wrote to" : "read") : nullptr;
    if (memory == nullptr) return;
    Access access{range, *memory, site, kind, is_write};
    if (!is_write) {
      note_if_unset(access);
      note_pointers(access);
      if (is_marked(kind)) order_.read_marked(range.begin);
    } else if (order_.has_fenced() && (is_marked(kind) || is_lock(access))) {
      access.kind = AccessKind::atomic;
      order_.write_marked(range.begin);
    }
    if (is_marked(kind) && memory->is_shared) excuse_waiting(access);
    record(access);
  });
}

bool BlockChecker::copy(void* to, const void* from, std::size_t size, const void* code) noexcept {
  if (size == 0) return true;
  return attempt([&] {
    compare_overwrites();
    const Site site = site_of(code);
    const AddressRange source{number_of(from), size}, target{number_of(to), size};
    WatchedMemory* read = from != nullptr ? memory_.find(source, site, "read") : nullptr;
    WatchedMemory* written = memory_.find(target, site, "wrote to");
    std::vector<std::size_t> unwritten;
    if (read != nullptr) {
      const Access access{source, *read, site, AccessKind::plain, false};
      if (written == nullptr) note_if_unset(access);
      const std::size_t carried = written != nullptr && written->written != nullptr ? size : 0;
      for (std::size_t i = 0; i < carried; ++i) {
        if (!read->is_written(source.begin + i)) unwritten.push_back(i);
      }
      note_pointers(access);
      record(access);
    }
    if (written == nullptr) return;
    record({target, *written, site, AccessKind::plain, true});
    for (const std::size_t i : unwritten) written->flag(target.begin + i).store(0, std::memory_order_relaxed);
  });
}

/// One written byte is enough, as the others may be a struct's padding. So is one that has changed: the host
/// compiler reports no writes by the C library, and none of some functions' results.
void BlockChecker::note_if_unset(const Access& access) {
  if (unset_read_) return;
  const WatchedMemory& memory = access.memory;
  for (std::uintptr_t at = access.begin; at < access.end(); ++at) {
    const std::byte fresh = at - memory.begin < memory.scribbled_size ? scribble : std::byte{0};
    if (memory.is_written(at) || *bytes_at(at) != fresh) return;
  }
  unset_read_ = {launch_.place_of(order_.origin()),
                 {CUDA_ERROR_LAUNCH_FAILED,
                  text_of("read of unset memory: nothing has written ",
                          memory_.describe(memory, access.begin), ", at ", launch_.line_of(access.site))}};
}

void BlockChecker::note_pointers(const Access& access) const {
  for (std::size_t at = 0; has_slices_ && at + sizeof(void*) <= access.size; at += sizeof(void*)) {
    std::uintptr_t word = 0;
    std::memcpy(&word, bytes_at(access.begin + at), sizeof word);
    if (!access.memory.is_shared) launch_.note_loaded_pointer(word);
  }
}

void BlockChecker::record(const Access& access) {
  const auto shift =
      static_cast<unsigned>(std::countr_zero(access.begin | access.size | 1 << ShadowPage::coarsest));
  for (std::uintptr_t at = access.begin; at < access.end();) {
    ShadowPage& page = access.memory.shadow.page(at, shift, worker_.arena);
    Access cell = access;
    cell.begin = at;
    cell.size = std::size_t{1} << page.shift;
    const std::size_t index = at % ShadowPage::size >> page.shift;
    if (!access.is_write) {
      record_read(cell, page, index);
    } else if (is_marked(access.kind)) {
      record_marked_write(cell, page, index);
    } else {
      record_plain_write(cell, page, index);
    }
    at = cell.end();
  }
  if (access.is_write) access.memory.mark_written(access.begin, access.size);
}

void BlockChecker::record_read(const Access& cell, ShadowPage& page, std::size_t index) {
  judge(cell, page.get(Plane::write, index), true);
  judge(cell, page.get(Plane::marked_write, index), true);
  if (const Record earlier = page.get(Plane::read, index); !order_.plainly_follows(earlier))
    keep_other_read(page, index, earlier);
  page.set(Plane::read, index, record_of(cell), worker_.arena);
}

/// Of many readers, two that are far apart are enough: no writer is near to both.
void BlockChecker::keep_other_read(ShadowPage& page, std::size_t index, Record read) {
  const Record kept = page.get(Plane::other_read, index);
  if (order_.follows_by_barriers(kept) || order_.distance_to(kept) < order_.distance_to(read))
    page.set(Plane::other_read, index, read, worker_.arena);
}

void BlockChecker::record_marked_write(const Access& cell, ShadowPage& page, std::size_t index) {
  judge(cell, page.get(Plane::write, index), true);
  judge(cell, page.get(Plane::marked_write, index), true);
  judge(cell, page.get(Plane::read, index), false);
  judge(cell, page.get(Plane::other_read, index), false);
  page.set(Plane::marked_write, index, record_of(cell), worker_.arena);
}

void BlockChecker::record_plain_write(const Access& cell, ShadowPage& page, std::size_t index) {
  Access own = cell;
  const Record earlier = page.get(Plane::write, index);
  judge(cell, page.get(Plane::marked_write, index), true);
  if (order_.follows_by_barriers(earlier) ||
      (RecordFormat::kind(earlier) != AccessKind::repeated && order_.follows_by_handover(earlier))) {
    judge(cell, page.get(Plane::read, index), false);
    judge(cell, page.get(Plane::other_read, index), false);
  } else {  // If the value stays, those who read it since the earlier write are none the worse.
    own.kind = AccessKind::repeated;
    if (order_.is_of_block(earlier) || !launch_.is_being_stored(earlier)) {
      Overwrite& overwrite = overwrites_.emplace_back(Overwrite{cell, record_of(cell), earlier, {}});
      std::memcpy(overwrite.old_bytes.data(), bytes_at(cell.begin), cell.size);
    }
  }
  worker_.storing.store(record_of(own), std::memory_order_release);
  page.set(Plane::write, index, record_of(own), worker_.arena);
  for (const Plane plane : {Plane::marked_write, Plane::read, Plane::other_read}) page.clear(plane, index);
}

void BlockChecker::judge(const Access& cell, Record earlier, bool earlier_wrote) {
  if (order_.follows_by_barriers(earlier)) return;
  const AccessKind own = cell.kind, other = RecordFormat::kind(earlier);
  const bool has_read = cell.is_write != earlier_wrote;
  bool may_be_excused = false;
  if (is_marked(own) && is_marked(other)) {
    const bool is_out_of_scope = (own == AccessKind::block_atomic || other == AccessKind::block_atomic) &&
                                 !order_.is_of_block(earlier);
    // Volatile shared memory serves for flags, but also for code that counts on a warp's lockstep.
    may_be_excused = cell.memory.is_shared && has_read && own == AccessKind::volatile_access && other == own;
    if (!is_out_of_scope && !may_be_excused) return;
  } else if (has_read) {
    if (other == AccessKind::repeated) return;
    // A loop around atomicCAS begins with a plain read, and so may a test of whether atomicMax is needed.
    may_be_excused = (cell.is_write ? own : other) >= AccessKind::atomic;
  }
  const Site read = cell.is_write ? launch_.order.format.site(earlier) : cell.site;
  if (may_be_excused && (suspected_.contains(read) || excused_.contains(read))) return;
  if (order_.follows_by_handover(earlier)) return;
  Race race{memory_.describe(cell.memory, cell.begin), record_of(cell), earlier, cell.is_write,
            earlier_wrote};
  if (!may_be_excused) fail(race);
  suspected_.insert(read);
  launch_.suspect(read, std::move(race));
}

void BlockChecker::fail(const Race& race) {
  unset_read_.reset();
  throw Fault{CUDA_ERROR_LAUNCH_FAILED, launch_.describe(race)};
}

void BlockChecker::excuse(Site read) {
  if (excused_.insert(read).second) launch_.excuse(read);
}

/// For a volatile access to shared memory. A thread that reads again what it has not written expects a
/// change.
void BlockChecker::excuse_waiting(const Access& access) {
  polls_.resize(order_.thread_count());
  auto& polls = polls_[order_.rank()];
  auto* const earlier = std::ranges::find(polls, access.begin, &Poll::first);
  if (earlier == polls.end()) {
    if (access.is_write) return;
    std::shift_right(polls.begin(), polls.end(), 1);
    polls.front() = {access.begin, access.site};
  } else if (access.is_write) {
    *earlier = {};
  } else {
    excuse(earlier->second);
    excuse(access.site);
  }
}

/// For an atomic, which the thread's plain read of this address since the last barrier may have prepared.
void BlockChecker::excuse_preparation(const Access& access) {
  const ShadowPage* page = access.memory.shadow.find(access.begin);
  if (page == nullptr) return;
  for (const Plane plane : {Plane::read, Plane::other_read}) {
    const Record read = page->get(plane, access.begin % ShadowPage::size >> page->shift);
    if (read != 0 && order_.is_own(read) && RecordFormat::kind(read) == AccessKind::plain &&
        !order_.has_waited_since(read))
      excuse(launch_.order.format.site(read));
  }
}

/// Locks are often given up by a fence and a plain store.
bool BlockChecker::is_lock(const Access& access) const {
  const ShadowPage* page = access.memory.shadow.find(access.begin);
  if (page == nullptr) return false;
  const std::size_t index = access.begin % ShadowPage::size >> page->shift;
  return page->get(Plane::marked_write, index) != 0 ||
         is_marked(RecordFormat::kind(page->get(Plane::read, index)));
}

bool BlockChecker::compare_overwrites_or_fail() noexcept {
  return attempt([&] { compare_overwrites(); });
}

void BlockChecker::compare_overwrites() {
  for (const auto& [cell, later, earlier, old_bytes] : overwrites_) {
    if (std::memcmp(old_bytes.data(), bytes_at(cell.begin), cell.size) == 0 ||
        order_.follows_by_handover(earlier))
      continue;
    fail({memory_.describe(cell.memory, cell.begin), later, earlier, true, true});
  }
  overwrites_.clear();
}

bool BlockChecker::begin_atomic(const void* address, std::size_t size, unsigned traits,
                                const void* code) noexcept {
  return attempt([&] {
    compare_overwrites();
    const AddressRange range{number_of(address), size};
    const Site site = site_of(code);
    WatchedMemory* memory = memory_.find(range, site, "used an atomic on");
    if (memory == nullptr) return;
    const AccessKind kind =
        (traits & abi::atomic_for_block) != 0 ? AccessKind::block_atomic : AccessKind::atomic;
    const Access access{range, *memory, site, kind, (traits & abi::atomic_stores) != 0};
    if ((traits & abi::atomic_needs_value) != 0) note_if_unset(access);
    if (access.is_write) order_.write_marked(range.begin);
    if (access.is_write && (traits & abi::atomic_counts) == 0) excuse_preparation(access);
    std::atomic<bool>* lock = memory->is_shared ? nullptr : &launch_.lock_for(range.begin);
    while (lock != nullptr && lock->exchange(true, std::memory_order_acquire)) std::this_thread::yield();
    std::memcpy(atomic_.emplace(Atomic{access, traits, lock, {}}).old_bytes.data(), address, size);
  });
}

bool BlockChecker::end_atomic() noexcept {
  return !atomic_ || attempt([&] {
    auto& [access, traits, lock, old_bytes] = *atomic_;
    // One that changes nothing, as when it polls, is a read.
    if ((traits & abi::atomic_needs_value) != 0)
      access.is_write &= std::memcmp(old_bytes.data(), bytes_at(access.begin), access.size) != 0;
    order_.read_marked(access.begin);
    note_pointers(access);
    record(access);
    if (lock != nullptr) lock->store(false, std::memory_order_release);
    atomic_.reset();
  });
}

bool BlockChecker::fence(bool is_for_block) noexcept {
  return attempt([&] {
    compare_overwrites();
    order_.fence(is_for_block);
  });
}

bool BlockChecker::allocate(void* address, std::size_t size) noexcept {
  return attempt([&] {
    WatchedMemory& heap = launch_.heap();
    heap.shadow.forget(number_of(address), size);
    std::fill_n(static_cast<std::byte*>(address), size, scribble);
    std::fill_n(heap.written + (number_of(address) - heap.begin), size, 0);
  });
}

bool BlockChecker::arrive_at_barrier(unsigned number, const void* code) noexcept {
  const Site site = site_of(code);
  if (number == 0 || (first_arrival_ && first_arrival_->site == site && first_arrival_->number == number))
    return true;
  if (!first_arrival_) {
    first_arrival_ = {number, site, order_.origin()};
    return true;
  }
  return attempt([&] {
    // The compiler may have made two copies of one call, or inlined a function that is called twice.
    const auto& [first_number, first_site, first_thread] = *first_arrival_;
    if (number == first_number && (copies_of_one_barrier_.contains({first_site, site}) ||
                                   launch_.line_of(first_site) == launch_.line_of(site))) {
      copies_of_one_barrier_.emplace(first_site, site);
      return;
    }
    throw Fault{CUDA_ERROR_LAUNCH_FAILED,
                text_of("divergent barrier: reached __syncthreads() at ", launch_.line_of(site), ", but ",
                        place_text(launch_.place_of(first_thread)), " waits in another, at ",
                        launch_.line_of(first_site))};
  });
}

bool BlockChecker::pass_barrier() noexcept {
  first_arrival_.reset();
  polls_.clear();
  return !unset_read_ && attempt([&] { order_.pass_barrier(); });
}

bool BlockChecker::pass_warp_operation(unsigned warp, unsigned lanes, unsigned mask) noexcept {
  return attempt([&] { order_.pass_warp_operation(warp, lanes, mask); });
}

bool BlockChecker::pass_grid_barrier() noexcept {
  return !unset_read_ && attempt([&] { order_.pass_grid_barrier(); });
}

}  // namespace cuspid::cpu
