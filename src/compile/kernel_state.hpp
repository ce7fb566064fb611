#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "compile/direct_store.hpp"
#include "compile/function_cache.hpp"
#include "cuspid/kernel.hpp"
#include "loader/entries/compile.hpp"

namespace cuspid::detail {

/// What every launch of a kernel needs, worked out once.
struct LaunchPlan {
  std::vector<Parameter> parameters;
  std::vector<DirectStore> stores;   ///< One for each parameter.
  std::vector<DataType> elements;    ///< For each parameter, the type of array it takes, if known.
  std::size_t size = 0;              ///< Of all the arguments, packed.
  std::size_t free_shared_size = 0;  ///< Dynamic shared memory up to this needs no opt-in.
};

struct KernelState {
  /// `declared` is what the kernel's PTX says of its parameters, if anything.
  KernelState(CUkernel kernel, std::string symbol, std::vector<Parameter> declared = {},
              Owner code = nullptr);

  /// The first call loads the kernel into the context of `stream`.
  const LaunchPlan& plan(const Stream& stream) {
    if (!has_plan_.load(std::memory_order_acquire)) [[unlikely]]
      make_plan(stream);
    return plan_;
  }

  const CUkernel handle;  // NOLINT(misc-misplaced-const)
  const std::string symbol;
  const std::string name;
  FunctionCache functions;

 private:
  void make_plan(const Stream& stream);

  std::vector<Parameter> declared_;
  Owner code_;
  std::mutex mutex_;
  std::atomic<bool> has_plan_ = false;
  LaunchPlan plan_;
};

}  // namespace cuspid::detail
