#pragma once

#include "base/argument_slice.hpp"
#include "context/task.hpp"
#include "launch/library.hpp"

namespace cuspid::cpu::driver {

class KernelTask final : public Task {
 public:
  /// Checks the launch as a GPU's driver does, and copies the arguments.
  KernelTask(const CUDA_KERNEL_NODE_PARAMS_v3& params, Context& context, bool cooperative);

  [[nodiscard]] CUgraphNodeParams node_params() const override;
  [[nodiscard]] std::string label() const override { return code_.symbol; }
  void run(Context& context) const override;

  [[nodiscard]] bool is_cooperative() const { return cooperative_; }

 private:
  void check_shape(CUdevice device) const;
  void copy_arguments();

  CUDA_KERNEL_NODE_PARAMS_v3 params_;
  bool cooperative_;
  std::vector<detail::ArgumentSlice> slices_;
  std::shared_ptr<Kernel> kernel_;
  const Module& module_;
  const KernelCode& code_;
  std::vector<std::byte> arguments_;
  std::vector<void*> argument_pointers_;
};

/// False for other work, and for none.
inline bool is_cooperative(const SharedTask& task) {
  const auto* kernel = dynamic_cast<const KernelTask*>(task.get());
  return kernel != nullptr && kernel->is_cooperative();
}

/// Applies a launch attribute. Those that only tune a GPU's scheduling change nothing.
void apply_launch_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue& value, bool& cooperative);

}  // namespace cuspid::cpu::driver
