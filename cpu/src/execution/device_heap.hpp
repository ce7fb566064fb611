#pragma once

#include <cstddef>

// What `malloc` and `new` draw on in a kernel. It is apart from the host's heap, which an overrun would ruin.

namespace cuspid::cpu {

/// Null if the heap, which has a GPU's default size of 8 MiB, has no room.
void* heap_allocate(std::size_t size) noexcept;

/// False unless `address` is a live result of heap_allocate.
bool heap_release(void* address) noexcept;

}  // namespace cuspid::cpu
