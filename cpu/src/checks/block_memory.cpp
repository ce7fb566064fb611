#include "checks/block_memory.hpp"

#include <algorithm>

#include "checks/written_bytes.hpp"
#include "common/text.hpp"
#include "kernel/device_heap.hpp"

namespace cuspid::cpu {
namespace {

void scribble_on(const AddressRange& range) {
  std::fill_n(reinterpret_cast<std::byte*>(range.begin), range.size, scribble);
}

}  // namespace

BlockMemory::BlockMemory(LaunchChecks& launch, const BlockAddresses& addresses)
    : launch_(launch),
      addresses_(addresses),
      thread_locals_{addresses.thread_locals, launch.module.memory_map()->thread_local_size} {
  scribble_on(addresses.dynamic_shared);
  for (const MemoryMap::Part& part : launch.module.memory_map()->shared)
    scribble_on({thread_locals_.begin + part.begin, part.size});
}

void BlockMemory::begin_block() {
  for (auto& [written, memory] : shared_) {
    std::ranges::fill(written, 0);
    memory.shadow.forget(memory.begin, memory.size);
    scribble_on(memory);
  }
}

WatchedMemory* BlockMemory::find(const AddressRange& access, Site site, const char* verb) {
  Region& recent = recent_[site % recent_.size()];
  if (recent.holds(access)) return recent.memory;
  const Region region = region_of(access);
  const bool is_inside = region.holds(access);
  if (is_inside && !(stray_ && stray_->element.holds({access.begin, 1}))) {
    if (!stray_ && !is_in_heap(access.begin)) recent = region;  // The heap's blocks come and go.
    return region.memory;
  }
  throw Fault{CUDA_ERROR_ILLEGAL_ADDRESS,
              text_of(verb, ' ', reinterpret_cast<const void*>(access.begin), ", ",
                      is_inside ? slice_text(access, stray_->slice) : describe_stray(access), "; the ",
                      access.size, "-byte access at ", launch_.line_of(site), " is out of bounds")};
}

void BlockMemory::forbid(const AddressRange& element, const AddressRange& slice) {
  if (!stray_) recent_.fill({});
  stray_ = {element, slice};
}

Region BlockMemory::region_of(const AddressRange& access) {
  const auto next = regions_.upper_bound(access.begin);
  Region region = next != regions_.begin() ? std::prev(next)->second : Region{};
  if (!region.holds(access)) {
    if (is_in_heap(access.begin)) return {heap_block_near(access.begin), &launch_.heap()};
    region = locate(access);
    if (!region.holds(access)) return {};
    regions_[region.begin] = region;
  }
  return region.memory != nullptr ? Region{region.memory->offered_range(access), region.memory} : region;
}

Region BlockMemory::locate(const AddressRange& access) {
  if (addresses_.stack.holds(access)) return {addresses_.stack};
  if (addresses_.dynamic_shared.holds(access))
    return add_shared(addresses_.dynamic_shared, "dynamic shared memory");
  if (!thread_locals_.holds(access)) return launch_.find(access);
  const MemoryMap& map = *launch_.module.memory_map();
  const AddressRange offsets{access.begin - thread_locals_.begin, access.size};
  for (const auto* parts : {&map.shared, &map.built_in}) {
    const MemoryMap::Part* part = MemoryMap::nearest(*parts, offsets.begin);
    if (part == nullptr || !part->holds(offsets)) continue;
    const AddressRange range{thread_locals_.begin + part->begin, part->size};
    return parts == &map.shared ? add_shared(range, variable_text("shared variable", part->symbol))
                                : Region{range};
  }
  return {};
}

Region BlockMemory::add_shared(const AddressRange& range, std::string name) {
  WatchedMemory& memory = shared_.emplace_back(range).memory;
  memory.is_shared = true;
  memory.name = std::move(name);
  return {range, &memory};
}

std::string BlockMemory::describe_stray(const AddressRange& access) const {
  const AddressRange& dynamic = addresses_.dynamic_shared;
  if (dynamic.distance_to(access.begin) < max_dynamic_shared_size / 4) {
    return text_of(position_text(access, dynamic), "dynamic shared memory, of which the launch asked for ",
                   dynamic.size, " bytes");
  }
  if (is_in_heap(access.begin)) {
    const AddressRange block = heap_block_near(access.begin);
    if (block.distance_to(access.begin) >= heap_gap) return "in heap memory that is not allocated";
    return text_of(position_text(access, block), "a ", block.size, "-byte block of the heap");
  }
  const AddressRange offsets{access.begin - thread_locals_.begin, access.size};
  const MemoryMap::Part* part = MemoryMap::nearest(launch_.module.memory_map()->shared, offsets.begin);
  if (part == nullptr || !is_shared(access.begin)) return launch_.describe_stray(access);
  return text_of(position_text(offsets, *part), variable_text("shared variable", part->symbol), " of ",
                 part->size, " bytes");
}

std::string BlockMemory::describe(const WatchedMemory& memory, std::uintptr_t address) const {
  if (!memory.name.empty()) return text_of("byte ", address - memory.begin, " of ", memory.name);
  const auto* pointer = reinterpret_cast<const void*>(address);
  return text_of(pointer, ", ", launch_.host.describe_address(pointer));
}

}  // namespace cuspid::cpu
