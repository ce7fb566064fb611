#pragma once

#include <cuspid_abi.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/elf_file.hpp"
#include "kernel/image.hpp"

namespace cuspid::cpu {

/// The kernels and variables of an object file in which every function and variable has a section of its own.
class Inventory {
 public:
  /// Views `object`. Throws BuildError for what a GPU's compiler would refuse at this stage.
  explicit Inventory(std::string_view object);

  /// The symbol of what the variable `pointer` points to; empty if that is no kernel or variable.
  [[nodiscard]] std::string target_of(std::string_view pointer) const;

  /// The kernels as PTX for `architecture` would declare them.
  [[nodiscard]] std::string declarations(int architecture) const;

  [[nodiscard]] Manifest locate_in(std::string_view shared_object) const;

 private:
  struct Kernel {
    KernelCode code;
    std::string_view record_symbol;
    std::vector<__cuspid::ParameterRecord> parameters;
  };

  void add_kernel(const ElfFile::Symbol& function, const ElfFile::Symbol& record);
  [[nodiscard]] std::vector<std::size_t> reachable_from(std::size_t section) const;
  [[nodiscard]] std::size_t static_shared_size(const ElfFile::Symbol& function) const;
  void refuse_dynamic_initialization() const;

  ElfFile object_;
  std::vector<ElfFile::Symbol> owners_;  // Of each section.
  std::vector<Kernel> kernels_;
  std::vector<ElfFile::Symbol> variables_;
};

}  // namespace cuspid::cpu
