#include "launch/grid_services.hpp"

#include <cstring>

#include "driver/lock.hpp"
#include "launch/condition.hpp"
#include "memory/pool.hpp"

namespace cuspid::cpu::driver {
namespace {

// With more allocations than this, only a kernel's arguments are checked after it, so that a launch does not
// cost more with each one. The others are checked when they are freed.
constexpr std::size_t most_allocations_to_scan = 128;

const void* damage_of(const Allocation* allocation) {
  return allocation != nullptr && allocation->pages() != nullptr ? allocation->pages()->take_damage()
                                                                 : nullptr;
}

/// A graph's node grants access by itself, and its pool has no handle.
bool is_out_of_reach(const Allocation* allocation, const Context& context) {
  if (allocation == nullptr || allocation->origin.kind != MemoryKind::device ||
      allocation->origin.device == context.device)
    return false;
  const std::shared_ptr<Pool>& pool = allocation->origin.pool;
  return (!pool || find<Pool>(pool->handle()) != nullptr) &&
         allocation->access_from(context) == CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

}  // namespace

std::string GridServices::describe_address(const void* address) {
  const std::scoped_lock lock(driver_mutex);
  const Allocation* allocation = find_allocation(as_address(address));
  std::string place = driver::describe_address(as_address(address));
  if (!is_out_of_reach(allocation, context_)) return place;
  return text_of(place, " on device ", allocation->origin.device, ", to which device ", context_.device,
                 " has no peer access");
}

std::optional<DeviceMemory> GridServices::find_memory(std::uintptr_t address) {
  const std::scoped_lock lock(driver_mutex);
  Allocation* allocation = find_allocation(address);
  if (allocation == nullptr || !allocation->is_open() || is_out_of_reach(allocation, context_))
    return std::nullopt;
  watched_.emplace_back(*allocation);
  return allocation->for_checks();
}

std::span<const std::byte> GridServices::padding_after(const void* address) {
  const std::scoped_lock lock(driver_mutex);
  Allocation* allocation = find_allocation(as_address(address));
  if (allocation == nullptr || allocation->pages() == nullptr || !allocation->is_open()) return {};
  watched_.emplace_back(*allocation);
  return allocation->pages()->padding_after();
}

const void* GridServices::find_damaged_canary() {
  const std::scoped_lock lock(driver_mutex);
  for (std::size_t offset = 0; offset + sizeof(CUdeviceptr) <= arguments_.size();
       offset += sizeof(CUdeviceptr)) {
    CUdeviceptr word = 0;
    std::memcpy(&word, &arguments_[offset], sizeof word);
    if (const void* damage = damage_of(find_allocation(word))) return damage;
  }
  if (allocation_count() > most_allocations_to_scan) return nullptr;
  for (const auto& [address, allocation] : all_allocations()) {
    if (allocation->origin.device != context_.device) continue;
    if (const void* damage = damage_of(allocation)) return damage;
  }
  return nullptr;
}

bool GridServices::set_conditional(unsigned long long handle, unsigned value) {
  const std::scoped_lock lock(driver_mutex);
  Condition* condition = find<Condition>(as_pointer(handle));
  if (condition != nullptr) condition->value = value;
  return condition != nullptr;
}

}  // namespace cuspid::cpu::driver
