#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cuspid/object_code.hpp"

// The driver takes an image without its length and trusts the sizes inside, so they are checked here first.

namespace cuspid::detail {

/// What is wrong with an image, if it is empty, cut off or of no known format. The driver tells cubin, PTX
/// and fatbin apart by their contents, so any of them passes for `type` cubin, ptx or fatbin.
std::optional<std::string> image_defect(std::string_view image, CodeType type);

/// The symbols of a cubin's kernels, as views into it. Safe on any bytes.
std::vector<std::string_view> cubin_kernels(std::string_view cubin);

/// The bytes of a section of an ELF file; empty if there is none of that name. Safe on any bytes.
std::string_view elf_section(std::string_view elf, std::string_view name);

/// The symbols that a cubin defines for other code, and that nothing else may define.
std::vector<std::string> cubin_definitions(std::string_view cubin);

/// Whether the kernels of a cubin keep anything between launches. Those of the CPU device always may.
bool has_variables(std::string_view image);

}  // namespace cuspid::detail
