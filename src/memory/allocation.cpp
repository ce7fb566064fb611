#include "memory/allocation.hpp"

#include <cstdio>

#include "base/context_state.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"

namespace cuspid::detail {

Allocation::~Allocation() {
  if (!resource || driver_is_gone()) return;
  try {
    const native::HostUnlocked unlocked;
    resource->deallocate(data, size, deallocation_stream);
  } catch (const Error& error) {
    report_failed_release(static_cast<CUresult>(error.code()), "freeing a Buffer");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cuspid: freeing a Buffer failed: %s\n", error.what());
  }
}

void check_allocation(CUresult status, const char* call, std::size_t size, const Stream& stream) {
  if (status != CUDA_ERROR_OUT_OF_MEMORY) [[likely]]
    return check(status, call);
  const ContextScope scope(stream.context());
  std::size_t free = 0;
  std::size_t total = 0;
  CUSPID_CU(cuMemGetInfo, &free, &total);
  throw_status(status, concat(call, " could not allocate ", size, " bytes; the device has ", free, " of ",
                              total, " bytes free"));
}

}  // namespace cuspid::detail
