#pragma once

// What a language binding needs of the operating system.

#include <cstddef>

#include "cuspid/export.hpp"

namespace cuspid::os {

/// Null if the open library has no such symbol.
CUSPID_API void* find_symbol(void* library, const char* name);

/// False for code that was made at run time.
CUSPID_API bool is_in_a_library(const void* address) noexcept;

/// Whether all of these addresses have memory.
CUSPID_API bool is_mapped(const void* start, std::size_t size) noexcept;

/// Runs `handler` in the child of every later fork.
CUSPID_API void on_fork_in_child(void (*handler)());

/// A second descriptor for the same thing, which child processes do not inherit. Throws std::system_error.
CUSPID_API int duplicate_descriptor(int number);

}  // namespace cuspid::os
