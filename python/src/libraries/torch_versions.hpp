#pragma once

#include <atomic>

#include "common/binding.hpp"

namespace cuspid::python {

/// Counts a write to a tensor as torch's own in-place operations do, so that autograd notices if it had saved
/// the old values. torch's Python function for that costs a third of a launch, so its C++ one is preferred.
class TorchVersions {
 public:
  explicit TorchVersions(nb::handle torch) noexcept : torch_(torch) {}

  /// Does nothing without grad mode. It needs no GIL, but may take it.
  void count_write(nb::handle tensor);

 private:
  void find_direct_way(nb::handle tensor);

  nb::handle torch_;
  bool has_searched_ = false;
  bool (*is_grad_enabled_)() = nullptr;
  void (*bump_version_)(const void* tensor) = nullptr;
  std::atomic<std::size_t> handle_offset_ = 0;  // Of the at::Tensor in its Python object; 0 if unknown.
};

}  // namespace cuspid::python
