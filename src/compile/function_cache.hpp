#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "loader/driver.hpp"

namespace cuspid::detail {

/// A kernel's function in each of the first few contexts that launch it. Given the kernel instead, the
/// driver looks the function up at every launch, for 2% of its cost.
class FunctionCache {
 public:
  /// `context_id` is that of the current context: unlike its handle, it is never used again after a reset.
  /// Null once the cache is full.
  CUfunction find(CUkernel kernel, unsigned long long context_id) {
    const std::size_t count = count_.load(std::memory_order_acquire);
    for (std::size_t i = 0; i < count; ++i) {
      if (rows_[i].context_id == context_id) [[likely]]
        return rows_[i].function;
    }
    return count < rows_.size() ? add(kernel, context_id) : nullptr;
  }

 private:
  struct Row {
    unsigned long long context_id;
    CUfunction function;
  };

  [[gnu::cold]] CUfunction add(CUkernel kernel, unsigned long long context_id);

  std::atomic<std::size_t> count_ = 0;
  std::array<Row, 8> rows_{};
  std::mutex adding_;
};

}  // namespace cuspid::detail
