#pragma once

#include "context/task.hpp"
#include "memory/allocation.hpp"

namespace cuspid::cpu::driver {

/// A graph's allocation. Its address is fixed from the start; each launch makes it usable anew.
class AllocateTask final : public Task {
 public:
  explicit AllocateTask(const CUDA_MEM_ALLOC_NODE_PARAMS_v2& params);

  [[nodiscard]] CUgraphNodeParams node_params() const override;
  [[nodiscard]] std::string label() const override { return text_of(allocation_->size, " bytes"); }
  void enqueue_on(Stream& stream) const override;
  void run(Context& /*context*/) const override { allocation_->open(); }

  [[nodiscard]] Allocation& allocation() const { return *allocation_; }

 private:
  CUmemPoolProps properties_;
  std::vector<CUmemAccessDesc> grants_;
  std::shared_ptr<Allocation> allocation_;
};

class FreeTask final : public Task {
 public:
  /// Fails unless a graph's allocation starts at `address`.
  explicit FreeTask(CUdeviceptr address);

  [[nodiscard]] CUgraphNodeParams node_params() const override;
  void enqueue_on(Stream& stream) const override;

  [[nodiscard]] Allocation& allocation() const { return *allocation_; }

 private:
  std::shared_ptr<Allocation> allocation_;
};

/// Takes an allocation from the user now, and closes it after the stream's earlier work.
void free_on(Stream& stream, Allocation& allocation);

}  // namespace cuspid::cpu::driver
