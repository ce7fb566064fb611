#include "compile/function_cache.hpp"

#include "base/capture.hpp"
#include "loader/entries/launch.hpp"

namespace cuspid::detail {

CUfunction FunctionCache::add(CUkernel kernel, unsigned long long context_id) {
  const RelaxedCaptureScope relaxed;
  CUfunction function = nullptr;
  CUSPID_CU(cuKernelGetFunction, &function, kernel);
  const std::scoped_lock lock(adding_);
  const std::size_t count = count_.load(std::memory_order_relaxed);
  if (count < rows_.size() && (count == 0 || rows_[count - 1].context_id != context_id)) {
    rows_[count] = {context_id, function};
    count_.store(count + 1, std::memory_order_release);
  }
  return function;
}

}  // namespace cuspid::detail
