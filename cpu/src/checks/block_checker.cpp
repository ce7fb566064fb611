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
      has_structs_(launch.module.memory_map()->has_structs),
      patience_(*addresses.patience),
      order_(launch.order, static_cast<unsigned>(launch.launch.block.volume())),
      memory_(launch, addresses),
      lists_(order_, launch.spare_links, worker_.arena),
      block_barrier_(launch, addresses.stack, "__syncthreads()"),
      grid_barrier_(launch, addresses.stack, "the grid's sync()") {}

void BlockChecker::begin_block(std::uint64_t block) {
  order_.begin_block(block);
  memory_.begin_block();
  looks_.begin_block();
  unfenced_write_ = unfenced_result_ = 0;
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
      if (!unset_read_ && is_unset(access, !has_structs_)) note_unset_read(access);
      note_pointers(access);
    }
    if (is_marked(kind)) note_volatile(access);
    if (is_write && order_.has_fenced() && (is_marked(kind) || is_lock(access))) {
      access.kind = AccessKind::atomic;
      order_.write_marked(range.begin);
    }
    record(access);
    if (is_marked(kind) && !is_write) note_look(access);
  });
}

void BlockChecker::note_volatile(Access& access) {
  const bool is_shared = access.memory.is_shared;
  const Looks::Stretch stretch{order_.origin(), patience_};
  if (access.is_write) {
    const Looks::Basis basis = looks_.note_write(access.begin, stretch);
    if (basis == Looks::Basis::none) access.kind = AccessKind::blind_write;
    access.is_update = basis == Looks::Basis::untested_read && !is_shared;  // There, threads step aside.
    if (!is_shared && !order_.has_fenced_for_device()) unfenced_write_ = access.site;
  } else {
    looks_.note_read(access.begin, stretch);
    order_.read_marked(access.begin);
    if (!is_shared && unfenced_result_ == 0) excuse(access.site);
  }
  if (!is_shared && unfenced_result_ == 0) return;
  if (const Site earlier = looks_.note_poll(order_.rank(), access.begin, access.site, access.is_write)) {
    excuse(earlier);
    excuse(access.site);
  }
}

/// The marked writes to a word have one order, so a thread that has seen the latest is past the others.
void BlockChecker::note_look(const Access& access) {
  ShadowPage* page = access.memory.shadow.find(access.begin);
  if (page == nullptr) return;
  // An atomic's size is not at hand, and to clear too much only hides a race.
  const std::uintptr_t end = access.begin + std::min<std::size_t>(access.begin & -access.begin, 8);
  for (std::uintptr_t at = access.begin; at < end; at += 1U << page->shift) {
    const std::size_t index = at % ShadowPage::size >> page->shift;
    if (page->get(Plane::marked_write, index) != 0) page->clear(Plane::other_writes, index);
  }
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
      if (written == nullptr && !unset_read_ && is_unset(access, false)) note_unset_read(access);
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

/// Unless the read `takes_every_byte`, one written byte is enough, as the others may be a struct's padding.
/// So is one that has changed unseen, as when a function that is not inlined returns a struct.
bool BlockChecker::is_unset(const Access& access, bool takes_every_byte) const {
  const WatchedMemory& memory = access.memory;
  bool lacks_a_byte = false;
  for (std::uintptr_t at = access.begin; at < access.end(); ++at) {
    const std::byte fresh = at - memory.begin < memory.scribbled_size ? scribble : std::byte{0};
    const bool is_written = memory.is_written(at);
    if (is_written ? !takes_every_byte : *bytes_at(at) != fresh) return false;
    lacks_a_byte |= !is_written;
  }
  return lacks_a_byte;
}

void BlockChecker::note_unset_read(const Access& access) {
  const WatchedMemory& memory = access.memory;
  std::uintptr_t first = access.begin;
  while (memory.is_written(first) && first + 1 < access.end()) ++first;
  unset_read_ = {launch_.place_of(order_.origin()),
                 {CUDA_ERROR_LAUNCH_FAILED,
                  text_of("read of unset memory: nothing has written ", memory_.describe(memory, first),
                          ", at ", launch_.line_of(access.site))}};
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
  judge_repeated_writes(cell, page, index);
  judge_marked_writes(cell, page, index);
  if (const Record earlier = page.get(Plane::read, index); !order_.plainly_follows(earlier))
    lists_.add(page, Plane::other_reads, index, earlier);
  page.set(Plane::read, index, record_of(cell), worker_.arena);
}

bool BlockChecker::keep_other_read(ShadowPage& page, std::size_t index, Record read) noexcept {
  return attempt([&] { lists_.add(page, Plane::other_reads, index, read); });
}

void BlockChecker::record_marked_write(const Access& cell, ShadowPage& page, std::size_t index) {
  judge(cell, page.get(Plane::write, index), true);
  judge_marked_writes(cell, page, index);
  judge_reads(cell, page, index);
  if (const Record earlier = page.get(Plane::marked_write, index); !order_.follows_by_barriers(earlier)) {
    if (cell.kind == AccessKind::blind_write && RecordFormat::kind(earlier) == cell.kind)
      expect_same_value(cell, earlier);
    lists_.add(page, Plane::other_writes, index, earlier);
  }
  worker_.storing.store(record_of(cell), std::memory_order_release);
  page.set(Plane::marked_write, index, record_of(cell), worker_.arena);
}

void BlockChecker::record_plain_write(const Access& cell, ShadowPage& page, std::size_t index) {
  judge_marked_writes(cell, page, index);
  const Record latest = page.get(Plane::write, index);
  Record rival = 0;
  const auto is_rival = [&](Record write) {
    const bool follows =
        is_marked(RecordFormat::kind(write)) || order_.follows_by_barriers(write) ||
        (RecordFormat::kind(latest) != AccessKind::repeated && order_.follows_by_handover(write));
    if (!follows) rival = write;
    return !follows;
  };
  if (!is_rival(latest)) lists_.search(page, Plane::other_writes, index, is_rival);
  Access own = cell;
  if (rival == 0) {
    judge_reads(cell, page, index);
    page.clear(Plane::other_writes, index);
  } else {  // If the value stays, those who read it since the earlier write are none the worse.
    own.kind = AccessKind::repeated;
    expect_same_value(cell, rival);
    if (!order_.is_own(latest)) lists_.add(page, Plane::other_writes, index, latest);
  }
  worker_.storing.store(record_of(own), std::memory_order_release);
  page.set(Plane::write, index, record_of(own), worker_.arena);
  for (const Plane plane : {Plane::marked_write, Plane::read, Plane::other_reads}) page.clear(plane, index);
}

void BlockChecker::expect_same_value(const Access& cell, Record earlier) {
  if (!order_.is_of_block(earlier) && launch_.is_being_stored(earlier)) return;
  Overwrite& overwrite = overwrites_.emplace_back(Overwrite{cell, record_of(cell), earlier, {}});
  std::memcpy(overwrite.old_bytes.data(), bytes_at(cell.begin), cell.size);
}

void BlockChecker::judge_reads(const Access& cell, ShadowPage& page, std::size_t index) {
  judge(cell, page.get(Plane::read, index), false);
  lists_.for_each(page, Plane::other_reads, index, [&](Record read) { judge(cell, read, false); });
}

void BlockChecker::judge_marked_writes(const Access& cell, ShadowPage& page, std::size_t index) {
  const Record latest = page.get(Plane::marked_write, index);
  judge(cell, latest, true);
  if (latest == 0 || is_marked(cell.kind)) return;
  lists_.for_each(page, Plane::other_writes, index, [&](Record write) {
    if (is_marked(RecordFormat::kind(write))) judge(cell, write, true);
  });
}

/// A reader must follow one of the threads that have stored the same value. Only within a block is it sure
/// that none is missing from the list.
void BlockChecker::judge_repeated_writes(const Access& cell, ShadowPage& page, std::size_t index) {
  const Record latest = page.get(Plane::write, index);
  const auto may_follow = [&](Record write) {
    return !order_.is_of_block(write) || order_.follows_by_barriers(write) ||
           order_.follows_by_handover(write);
  };
  if (RecordFormat::kind(latest) == AccessKind::repeated && !may_follow(latest) &&
      !lists_.search(page, Plane::other_writes, index, may_follow))
    fail({memory_.describe(cell.memory, cell.begin), record_of(cell), latest, false, true});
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
    const bool is_result = !cell.is_write && launch_.order.format.site(earlier) == unfenced_result_;
    may_be_excused =
        has_read && is_volatile(own) && is_volatile(other) && (cell.memory.is_shared || is_result);
    if (!is_out_of_scope && !may_be_excused && !(cell.is_update && earlier_wrote)) return;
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

/// For an atomic, which the thread's plain read of this address since the last barrier may have prepared.
void BlockChecker::excuse_preparation(const Access& access) {
  ShadowPage* page = access.memory.shadow.find(access.begin);
  if (page == nullptr) return;
  const auto is_preparation = [&](Record read) {
    if (read == 0 || !order_.is_own(read) || RecordFormat::kind(read) != AccessKind::plain) return false;
    if (!order_.has_waited_since(read)) excuse(launch_.order.format.site(read));
    return true;
  };
  const std::size_t index = access.begin % ShadowPage::size >> page->shift;
  if (!is_preparation(page->get(Plane::read, index)))
    lists_.search(*page, Plane::other_reads, index, is_preparation);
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
    // A thread on another core may have answered a flag by now.
    const ShadowPage& page = *cell.memory.shadow.find(cell.begin);
    if (is_marked(cell.kind) &&
        page.get(Plane::marked_write, cell.begin % ShadowPage::size >> page.shift) != later)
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
    unset_exchange_.reset();
    if (!unset_read_ && is_unset(access, false)) {
      if ((traits & abi::atomic_needs_value) != 0) {
        note_unset_read(access);
      } else {
        unset_exchange_.emplace(access);
      }
    }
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
    if ((traits & abi::atomic_may_be_ignored) == 0) {
      looks_.note_test(access.begin);
      note_look(access);
    }
    if (lock != nullptr) lock->store(false, std::memory_order_release);
    atomic_.reset();
  });
}

bool BlockChecker::use_atomic(const void* address, const void* code) noexcept {
  return attempt([&] {
    const AddressRange range{number_of(address), 1};
    const Site site = site_of(code);
    WatchedMemory* memory = memory_.find(range, site, "used an atomic on");
    if (memory == nullptr) return;
    if (unset_exchange_ && unset_exchange_->begin == range.begin && !unset_read_)
      note_unset_read(*unset_exchange_);
    looks_.note_test(range.begin);
    note_look({range, *memory, site, AccessKind::atomic, false});
    if (!memory->is_shared) unfenced_result_ = unfenced_write_;
  });
}

bool BlockChecker::leave_range(unsigned parameter, const void* element, std::size_t size) noexcept {
  const abi::ParameterRange& range = launch_.parameter_ranges()[parameter];
  if (range.begin != 0) memory_.forbid({number_of(element), size}, {range.begin, range.size});
  return true;
}

bool BlockChecker::fence(bool is_for_block) noexcept {
  return attempt([&] {
    compare_overwrites();
    order_.fence(is_for_block);
    if (!is_for_block) unfenced_write_ = 0;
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

bool BlockChecker::arrive_at_barrier(bool is_for_grid, unsigned number, const void* frame) noexcept {
  BarrierMatch& barrier = is_for_grid ? grid_barrier_ : block_barrier_;
  return barrier.matches_first(number, frame) ||
         attempt([&] { barrier.arrive(order_.origin(), number, frame); });
}

bool BlockChecker::pass_barrier() noexcept {
  block_barrier_.pass();
  looks_.pass_barrier();
  return !unset_read_ && attempt([&] { order_.pass_barrier(); });
}

bool BlockChecker::pass_warp_operation(unsigned warp, unsigned lanes, unsigned mask) noexcept {
  return attempt([&] { order_.pass_warp_operation(warp, lanes, mask); });
}

bool BlockChecker::pass_grid_barrier() noexcept {
  grid_barrier_.pass();
  return !unset_read_ && attempt([&] { order_.pass_grid_barrier(); });
}

}  // namespace cuspid::cpu
