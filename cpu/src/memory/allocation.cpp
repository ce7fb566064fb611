#include "memory/allocation.hpp"

#include <algorithm>
#include <cstring>

#include "checks/shadow.hpp"
#include "context/hook.hpp"
#include "driver/settings.hpp"
#include "kernel/grid.hpp"
#include "memory/pool.hpp"

namespace cuspid::cpu::driver {
namespace {

// Fresh pages are zero, which would hide a missing initialisation. Filling more would cost memory.
constexpr std::size_t scribbled_size = 64 << 10;

auto& allocations = *new std::map<CUdeviceptr, Allocation*>;

std::size_t checked_size(std::size_t size) {
  if (size > settings().memory_size) {
    fail(CUDA_ERROR_OUT_OF_MEMORY, size, " bytes are more than the device's ", settings().memory_size);
  }
  return size;
}

const Hook<ContextEnds> free_allocations_of_context([](const ContextEnds& end) {
  std::vector<std::shared_ptr<Allocation>> freed;
  for (const auto& [address, allocation] : allocations) {
    if (allocation->origin.context.get() == &end.context && allocation->is_handed_out())
      freed.push_back(allocation->take_back());
  }
});

}  // namespace

Allocation::Use::Use(Allocation& allocation) : allocation_(allocation.shared_from_this()) {
  ++allocation.uses_;
}

Allocation::Use::~Use() {
  if (--allocation_->uses_ == 0 && !allocation_->is_open_ && allocation_->pages_)
    allocation_->pages_->close();
}

Allocation::Allocation(Origin source, std::size_t byte_count)
    : origin(std::move(source)),
      size(checked_size(byte_count)),
      pages_(std::in_place, size),
      address_(as_address(pages_->data())) {
  allocations[address_] = this;
}

Allocation::Allocation(Origin source, void* data, std::size_t byte_count, std::shared_ptr<const void> owner)
    : origin(std::move(source)),
      size(byte_count),
      address_(as_address(data)),
      owner_(std::move(owner)),
      is_open_(true) {
  allocations[address_] = this;
}

Allocation::~Allocation() {
  allocations.erase(address_);
  if (settings().checks) ShadowArena::trim_for(size);
}

void Allocation::hand_out() {
  if (origin.pool) {
    origin.pool->take(size);
  } else if (origin.kind == MemoryKind::device) {
    claim_device_memory(origin.device, size);
  }
  self_ = shared_from_this();
}

std::shared_ptr<Allocation> Allocation::take_back() {
  if (origin.pool) {
    origin.pool->give_back(size);
  } else if (origin.kind == MemoryKind::device) {
    return_device_memory(origin.device, size);
  }
  return std::move(self_);
}

void Allocation::open() {
  pages_->open();
  is_open_ = true;
  if (origin.kind != MemoryKind::device) return;
  std::fill_n(pages_->data(), std::min(size, scribbled_size), scribble);
  if (settings().checks && uses_ == 0) written_.emplace(size);
}

DeviceMemory Allocation::for_checks() {
  return {
      {address_, size}, written_ && !written_->is_complete() ? written_->flags() : nullptr, scribbled_size};
}

void Allocation::mark_unset(CUdeviceptr start, std::size_t count) {
  if (!written_ || !is_open_) return;
  const std::size_t offset = start - address_, end = std::min(offset + count, size);
  const std::size_t first_zero = std::clamp(scribbled_size, offset, end);
  std::fill(pages_->data() + offset, pages_->data() + first_zero, scribble);
  std::fill(pages_->data() + first_zero, pages_->data() + end, std::byte{0});
  written_->unmark(offset, end - offset);
}

CUmemAccess_flags Allocation::access_from(const Context& context) const {
  if (origin.pool) return origin.pool->access({.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context.device});
  if (origin.kind == MemoryKind::pinned && (origin.flags & CU_MEMHOSTREGISTER_READ_ONLY) != 0)
    return CU_MEM_ACCESS_FLAGS_PROT_READ;
  const bool is_reachable = origin.kind != MemoryKind::device || origin.device == context.device ||
                            (origin.context && context.peers.contains(origin.context->handle()));
  return is_reachable ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

void Allocation::close() {
  is_open_ = false;
  if (!pages_) return;
  const std::byte* damage = pages_->take_damage();
  const std::string place = damage != nullptr ? describe_address(as_address(damage)) : "";
  if (uses_ == 0) pages_->close();
  if (damage != nullptr) fail(CUDA_ERROR_ILLEGAL_ADDRESS, "freeing memory showed an earlier write ", place);
}

void Allocation::check_range(CUdeviceptr start, std::size_t count) const {
  require(count <= size - (start - address_), count, " bytes from offset ", start - address_,
          " do not fit in a ", size, "-byte allocation");
}

Allocation& allocate(const Allocation::Origin& origin, std::size_t size) {
  const auto allocation = std::make_shared<Allocation>(origin, size);
  allocation->open();
  allocation->hand_out();
  return *allocation;
}

Allocation* find_allocation(CUdeviceptr address) {
  const auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return nullptr;
  Allocation* allocation = std::prev(next)->second;
  return address - allocation->address() < allocation->size ? allocation : nullptr;
}

Allocation& allocation_to_free(CUdeviceptr address) {
  Allocation* allocation = find_allocation(address);
  if (allocation == nullptr || allocation->address() != address || !allocation->is_handed_out() ||
      allocation->pages() == nullptr) {
    fail(CUDA_ERROR_INVALID_VALUE, as_pointer(address), " is not the start of a live allocation, but ",
         describe_address(address));
  }
  return *allocation;
}

const std::map<CUdeviceptr, Allocation*>& all_allocations() { return allocations; }

std::string describe_address(CUdeviceptr address) {
  return describe_guarded_address(address).value_or("outside every allocation");
}

}  // namespace cuspid::cpu::driver
