#pragma once

#include <list>

#include "kernel/grid.hpp"
#include "memory/allocation.hpp"

namespace cuspid::cpu::driver {

/// Answers a running grid. It is made and destroyed under the driver's mutex, and its methods take that.
class GridServices final : public GridHost {
 public:
  GridServices(const Context& context, std::span<const std::byte> arguments)
      : context_(context), arguments_(arguments) {}

  std::string describe_address(const void* address) override;
  std::optional<DeviceMemory> find_memory(std::uintptr_t address) override;
  std::span<const std::byte> padding_after(const void* address) override;
  const void* find_damaged_canary() override;
  bool set_conditional(unsigned long long handle, unsigned value) override;

 private:
  const Context& context_;
  std::span<const std::byte> arguments_;
  std::list<Allocation::Use> watched_;  // The grid uses them, whoever frees them meanwhile.
};

}  // namespace cuspid::cpu::driver
