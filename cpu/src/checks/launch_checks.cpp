#include "checks/launch_checks.hpp"

#include <cstring>

#include "common/text.hpp"
#include "kernel/device_heap.hpp"

namespace cuspid::cpu {
namespace {

abi::Index index_in(const Extent& extent, std::uint64_t rank) {
  return {static_cast<unsigned>(rank % extent.x), static_cast<unsigned>(rank / extent.x % extent.y),
          static_cast<unsigned>(rank / extent.x / extent.y)};
}

const char* verb_for(Record record, bool wrote) {
  switch (RecordFormat::kind(record)) {
    case AccessKind::atomic: return wrote ? "atomically wrote to" : "atomically read";
    case AccessKind::block_atomic: return "used an atomic of block scope on";
    default: return wrote ? "wrote to" : "read";
  }
}

/// The elements around `address` that have no gap between them.
AddressRange run_at(const detail::ArgumentSlice& slice, std::uintptr_t address) {
  AddressRange run{slice.begin, slice.size};
  for (const auto& [stride, used] : slice.axes) {
    if (stride == 0 || !run.holds({address, 1})) break;
    run = {address - (address - run.begin) % stride, used};
  }
  return run;
}

}  // namespace

AddressRange WatchedMemory::offered_range(const AddressRange& access) const {
  if (slices.empty() || is_leaked.load(std::memory_order_relaxed)) return *this;
  for (const detail::ArgumentSlice& slice : slices) {
    if (const AddressRange run = run_at(slice, access.begin); run.holds(access)) return run;
  }
  return {};
}

std::string slice_text(const AddressRange& access, const AddressRange& slice) {
  return text_of(position_text(access, slice), "a ", slice.size, "-byte slice that was an argument");
}

std::string variable_text(const char* kind, const std::string& symbol) {
  const std::string name = demangled(symbol);
  const std::size_t scope = name.rfind("::");
  return text_of("the ", kind, " '", name.substr(scope == std::string::npos ? 0 : scope + 2), '\'');
}

std::string position_text(const AddressRange& access, const AddressRange& range) {
  if (access.begin < range.begin) return text_of(range.begin - access.begin, " bytes before ");
  if (access.begin >= range.end()) return text_of(access.begin - range.end(), " bytes past the end of ");
  return text_of(access.begin - range.begin, " bytes into ");
}

LaunchChecks::LaunchChecks(const Module& code, const GridLaunch& shape, GridHost& driver)
    : module(code),
      launch(shape),
      host(driver),
      order{RecordFormat(static_cast<Site>(code.memory_map()->code_size / 4),
                         static_cast<unsigned>(shape.block.volume()), shape.grid.volume())} {
  if (launch.cooperative) order.barrier_clocks.resize(launch.grid.volume());
  apply_slices();
}

void LaunchChecks::apply_slices() {
  std::map<WatchedMemory*, std::vector<detail::ArgumentSlice>> slices_of;
  for (const detail::ArgumentSlice& slice : launch.slices) {
    if (WatchedMemory* memory = find_memory(slice.begin)) slices_of[memory].push_back(slice);
    if (slice.parameter < parameter_ranges_.size())
      parameter_ranges_[slice.parameter] = {slice.begin, slice.size};
  }
  for (auto& [memory, slices] : slices_of) {
    // Any other pointer into the allocation, also inside a struct, offers all of it.
    std::size_t pointers = 0;
    for (std::size_t at = 0; at + sizeof(void*) <= launch.arguments.size(); at += sizeof(void*)) {
      std::uintptr_t word = 0;
      std::memcpy(&word, &launch.arguments[at], sizeof word);
      if (word - memory->begin <= memory->size) ++pointers;
    }
    const auto is_whole = [size = memory->size](const auto& slice) {
      return slice.size == size && slice.axes[0].stride == 0;
    };
    if (pointers > slices.size() || std::ranges::any_of(slices, is_whole)) continue;
    memory->slices = std::move(slices);
    sliced_.push_back(memory);
  }
}

void LaunchChecks::note_loaded_pointer(std::uintptr_t value) const {
  for (WatchedMemory* memory : sliced_) {
    if (value - memory->begin <= memory->size) memory->is_leaked.store(true, std::memory_order_relaxed);
  }
}

LaunchChecks::Worker& LaunchChecks::add_worker() {
  const std::scoped_lock lock(mutex_);
  ListedWorker& worker = workers_.emplace_front();
  worker.next = last_worker_;
  last_worker_ = &worker;
  return worker;
}

bool LaunchChecks::is_being_stored(Record write) const {
  for (const ListedWorker* worker = last_worker_; worker != nullptr; worker = worker->next) {
    if (worker->storing.load(std::memory_order_acquire) == write) return true;
  }
  return false;
}

WatchedMemory* LaunchChecks::find_memory(std::uintptr_t address) {
  const std::scoped_lock lock(mutex_);
  if (const auto next = memories_.upper_bound(address); next != memories_.begin()) {
    if (WatchedMemory& known = std::prev(next)->second; known.holds({address, 1})) return &known;
  }
  const auto base = number_of(module.at(0));
  const MemoryMap::Part* part = MemoryMap::nearest(module.memory_map()->global, address - base);
  if (part != nullptr && part->holds({address - base, 1})) {
    WatchedMemory& variable =
        memories_.try_emplace(base + part->begin, DeviceMemory{{base + part->begin, part->size}})
            .first->second;
    variable.name = variable_text("variable", part->symbol);
    return &variable;
  }
  const std::optional<DeviceMemory> memory = host.find_memory(address);
  return memory ? &memories_.try_emplace(memory->begin, *memory).first->second : nullptr;
}

Region LaunchChecks::find(const AddressRange& access) {
  const AddressRange arguments{number_of(launch.arguments.data()), launch.arguments.size()};
  const AddressRange constants{number_of(module.at(0)), module.memory_map()->constant_size};
  for (const AddressRange& range : {arguments, constants}) {
    if (range.holds(access)) return {range};
  }
  WatchedMemory* memory = find_memory(access.begin);
  return memory != nullptr && memory->holds(access) ? Region{*memory, memory} : Region{};
}

WatchedMemory& LaunchChecks::heap() {
  const std::scoped_lock lock(mutex_);
  if (!heap_) heap_.emplace(heap_memory()).name = "the heap";
  return *heap_;
}

std::string LaunchChecks::describe_stray(const AddressRange& access) {
  const WatchedMemory* memory = find_memory(access.begin);
  if (memory != nullptr && !memory->slices.empty()) {
    const auto& slice = *std::ranges::min_element(memory->slices, {}, [&](const auto& each) {
      return AddressRange{each.begin, each.size}.distance_to(access.begin);
    });
    const AddressRange range{slice.begin, slice.size};
    return (range.holds(access) ? "between the elements, " : "") + slice_text(access, range);
  }
  const AddressRange offsets{access.begin - number_of(module.at(0)), access.size};
  const MemoryMap::Part* part = MemoryMap::nearest(module.memory_map()->global, offsets.begin);
  if (part == nullptr || part->distance_to(offsets.begin) > MemoryMap::gap_after(part->size))
    return host.describe_address(reinterpret_cast<const void*>(access.begin));
  return text_of(position_text(offsets, *part), variable_text("variable", part->symbol), " of ", part->size,
                 " bytes");
}

void LaunchChecks::suspect(Site read, Race race) {
  const std::scoped_lock lock(mutex_);
  doubts_.try_emplace(read, std::move(race));
}

void LaunchChecks::excuse(Site read) {
  const std::scoped_lock lock(mutex_);
  doubts_[read].reset();
}

std::optional<Race> LaunchChecks::unexcused_race() const {
  for (const auto& [site, race] : doubts_) {
    if (race) return race;
  }
  return std::nullopt;
}

Place LaunchChecks::place_of(Record record) const {
  return {index_in(launch.grid, order.format.block(record)),
          index_in(launch.block, order.format.rank(record))};
}

std::string LaunchChecks::line_of(Site site) const {
  return module.source_line(std::uintptr_t{site} * 4 - 1);  // Within the call, which takes 4 bytes or more.
}

std::string LaunchChecks::describe(const Race& race) const {
  return text_of("data race: ", verb_for(race.later, race.later_wrote), ' ', race.target, ", at ",
                 line_of(order.format.site(race.later)), ", and ", place_text(place_of(race.earlier)), ' ',
                 verb_for(race.earlier, race.earlier_wrote), " it at ",
                 line_of(order.format.site(race.earlier)),
                 "; no barrier, or fence and atomic, orders the two");
}

}  // namespace cuspid::cpu
