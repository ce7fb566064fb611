#pragma once

#include <map>
#include <vector>

#include "kernel/module.hpp"
#include "memory/allocation.hpp"

namespace cuspid::cpu::driver {

/// An image as it is loaded for one device, with variables of its own.
struct LoadedCode {
  std::shared_ptr<const Module> module;
  std::vector<std::shared_ptr<Allocation>> variables;
};

/// What CUlibrary and CUmodule stand for. They differ in nothing here, and nor do CUkernel and CUfunction.
class Library final : public Handled<Library, void*> {
 public:
  static constexpr auto noun = "library or module";
  static constexpr auto bad_handle = CUDA_ERROR_INVALID_HANDLE;

  explicit Library(std::string_view image);

  /// Loads the image for a device at first use.
  const LoadedCode& on(CUdevice device);
  /// For what is the same on every device.
  [[nodiscard]] const Module& module() const { return *first_; }

  std::vector<void*> kernels;

 private:
  std::string image_;
  std::shared_ptr<const Module> first_;
  std::map<CUdevice, LoadedCode> loaded_;
};

struct Kernel final : Handled<Kernel, void*> {
  static constexpr auto noun = "kernel";
  static constexpr auto bad_handle = CUDA_ERROR_INVALID_HANDLE;

  Kernel(std::shared_ptr<Library> owner, std::size_t position) : library(std::move(owner)), index(position) {}

  [[nodiscard]] const KernelCode& code() const { return library->module().kernels()[index]; }
  [[nodiscard]] int attribute(CUfunction_attribute which, CUdevice device) const;

  const std::shared_ptr<Library> library;
  const std::size_t index;
  std::map<std::pair<CUfunction_attribute, CUdevice>, int> set_attributes;
};

/// How many blocks of this shape one multiprocessor holds.
int resident_blocks(const Kernel& kernel, CUdevice device, std::size_t block_size,
                    std::size_t dynamic_shared_size);

}  // namespace cuspid::cpu::driver
