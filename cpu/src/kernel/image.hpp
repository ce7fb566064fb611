#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/module.hpp"

// An image is a 24-byte header ("\x7f" "CUSPCPU", u32 format version, u32 checksum of the rest, u64 total
// size), a manifest of text lines that ends with a NUL, and a shared object. Format 2 added the lines of the
// memory map, and code that needs the checks' part of the ABI. Format 3 added to both.

namespace cuspid::cpu {

inline constexpr std::uint32_t image_format = 3;

struct VariablePlace {
  std::string symbol;
  std::uintptr_t offset = 0;
  std::size_t size = 0;
};

/// What a shared object holds, and where.
struct Manifest {
  std::uintptr_t bind = 0;
  std::vector<KernelCode> kernels;
  std::vector<VariablePlace> variables;
  std::optional<MemoryMap> memory_map;
};

struct ImageParts {
  Manifest manifest;
  std::string_view shared_object;
};

/// FNV-1a. It notices accidents, and is no defence against forgery.
std::uint32_t checksum_of(std::string_view bytes);

std::string make_image(const ImageParts& parts);

/// Throws BadImage.
ImageParts read_image(std::string_view image);

}  // namespace cuspid::cpu
