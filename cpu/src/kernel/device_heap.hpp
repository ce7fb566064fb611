#pragma once

#include <cstddef>

#include "kernel/grid.hpp"

// What `malloc` and `new` draw on in a kernel. It is apart from the host's heap, which an overrun would ruin.

namespace cuspid::cpu {

/// What is left unused after each block.
inline constexpr std::size_t heap_gap = 16;

/// Null if the heap, which has a GPU's default size of 8 MiB, has no room.
void* heap_allocate(std::size_t size) noexcept;

/// False unless `address` is a live result of heap_allocate.
bool heap_release(void* address) noexcept;

bool is_in_heap(std::uintptr_t address);
/// The live block that holds `address`, or else the nearest, with the size that was asked for.
AddressRange heap_block_near(std::uintptr_t address);
DeviceMemory heap_memory();

}  // namespace cuspid::cpu
