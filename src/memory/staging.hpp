#pragma once

#include "cuspid/stream.hpp"

namespace cuspid::detail {

/// Waits for `stream` in a way that can be interrupted. Throws std::runtime_error if it is capturing.
void wait_before_copying(const Stream& stream);

/// Copies after the work on `stream`, and waits. Either side may be ordinary host memory.
void copy_and_wait(void* destination, const void* source, std::size_t size, const Stream& stream);

}  // namespace cuspid::detail
