// What tests need and a GPU cannot do: go on after a fault, forget what was written, and count what is alive.

#include "context/stream.hpp"
#include "driver/entry.hpp"
#include "driver/lock.hpp"
#include "driver/settings.hpp"
#include "memory/allocation.hpp"

namespace cuspid::cpu::driver {
namespace {

CUresult recover(const void* handle) {
  const auto context = get<Context>(*static_cast<const CUcontext*>(handle)).shared_from_this();
  drain(*context);
  if (!context->fault) return CUDA_SUCCESS;
  for (const auto& [address, allocation] : all_allocations()) {
    if (allocation->pages() != nullptr) static_cast<void>(allocation->pages()->take_damage());
  }
  throw *std::exchange(context->fault, std::nullopt);
}

class UnsetTask final : public Task {
 public:
  UnsetTask(CUdeviceptr start, std::size_t size) : start_(start), size_(size) {}

  [[nodiscard]] CUgraphNodeParams node_params() const override { return {.type = CU_GRAPH_NODE_TYPE_EMPTY}; }
  void run(Context& /*context*/) const override {
    if (Allocation* allocation = find_allocation(start_)) allocation->mark_unset(start_, size_);
  }

 private:
  CUdeviceptr start_;
  std::size_t size_;
};

void mark_unset(CUdeviceptr start, std::size_t size, CUstream stream) {
  if (settings().checks) submit(stream_for_work(stream), std::make_shared<UnsetTask>(start, size));
}

constexpr char mark_unset_name[] = "cuspidCpuMarkUnset";

}  // namespace

/// For memory that a cache hands out again. A failure is left for the stream's next call to report.
extern "C" [[gnu::visibility("default")]] void cuspidCpuMarkUnset(void* data, std::size_t size,
                                                                  CUstream stream) {
  checked_entry<mark_unset_name, &mark_unset, false>(as_address(data), size, stream);
}

/// Waits for a context's work and returns its fault, which the context then forgets.
extern "C" [[gnu::visibility("default")]] CUresult cuspidCpuRecover(CUcontext context) {
  return enter("cuspidCpuRecover", false, recover, static_cast<const void*>(&context));
}

/// The number of live handles and allocations.
extern "C" [[gnu::visibility("default")]] std::size_t cuspidCpuLiveResources() {
  const std::scoped_lock lock(driver_mutex);
  return handle_count() + allocation_count();
}

}  // namespace cuspid::cpu::driver
