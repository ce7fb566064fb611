#pragma once

#include <cuspid_abi.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/memory_map.hpp"

namespace cuspid::cpu {

/// An image that is damaged, cut short, or made by a later release or for another processor.
struct BadImage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Whether `data` begins like an image. It reads no further than the first byte that differs.
bool is_image(const void* data) noexcept;

/// The whole image that begins at `data`, going by the size in its header.
std::string_view image_at(const void* data) noexcept;

struct ParameterLayout {
  std::size_t offset = 0;
  std::size_t size = 0;
};

struct KernelCode {
  std::string symbol;
  std::vector<ParameterLayout> parameters;
  std::size_t static_shared_size = 0;
  unsigned max_block_size = 0;  ///< From `__launch_bounds__`; 0 without one.
  std::uintptr_t function = 0;  ///< Where the kernel lies in the module.
  std::uintptr_t record = 0;    ///< Where its KernelRecord lies in the module.

  /// The size of the packed arguments.
  [[nodiscard]] std::size_t argument_size() const {
    return parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
  }
};

/// A `__device__`, `__constant__` or `__managed__` variable.
struct Variable {
  std::string symbol;
  void* address = nullptr;
  std::size_t size = 0;
};

/// An image loaded into the process. Each one has its own copy of the variables.
class Module {
 public:
  /// Keeps no reference to `image`. Throws BadImage, or std::system_error if the system refuses.
  explicit Module(std::string_view image);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  /// In the same order for every load of one image.
  [[nodiscard]] std::span<const KernelCode> kernels() const { return kernels_; }
  [[nodiscard]] std::span<const Variable> variables() const { return variables_; }
  /// Null if there is none.
  [[nodiscard]] const KernelCode* find_kernel(std::string_view symbol) const;
  [[nodiscard]] const Variable* find_variable(std::string_view symbol) const;

  /// The address of what lies at `offset` in the module.
  [[nodiscard]] void* at(std::uintptr_t offset) const { return reinterpret_cast<void*>(base_ + offset); }
  /// Where the module's built-in variables lie for the calling thread.
  [[nodiscard]] __cuspid::Binding bind() const;
  /// Where its thread-local data begin for the calling thread.
  [[nodiscard]] std::uintptr_t thread_locals() const;

  /// Null unless it was compiled with checks.
  [[nodiscard]] const MemoryMap* memory_map() const { return memory_map_ ? &*memory_map_ : nullptr; }
  static constexpr std::string_view built_in_line = "a built-in function";
  /// The file and line of the code at `offset`, and those of the calls through which it was inlined.
  [[nodiscard]] std::string source_line(std::uintptr_t offset) const;

 private:
  struct Library;
  std::unique_ptr<Library> library_;
  std::uintptr_t base_ = 0;
  std::uintptr_t bind_ = 0;
  std::vector<KernelCode> kernels_;
  std::vector<Variable> variables_;
  std::optional<MemoryMap> memory_map_;
  mutable std::mutex mutex_;
  mutable std::map<std::uintptr_t, std::string> source_lines_;
};

}  // namespace cuspid::cpu
