#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace cuspid::cpu {

/// The sections, symbols and relocations of what the host compiler has just written. It views the bytes.
struct ElfFile {
  struct Symbol {
    std::string_view name;
    unsigned type = 0;
    std::size_t section = 0;  ///< 0 unless the file defines it.
    std::uint64_t value = 0;
    std::size_t size = 0;
  };

  struct Section {
    std::string_view name;
    std::string_view bytes;
    std::size_t size = 0;
    std::size_t alignment = 1;
    std::vector<std::size_t> references;  ///< The sections that its relocations point into.
  };

  /// Throws std::out_of_range if they are no 64-bit ELF file.
  explicit ElfFile(std::string_view bytes);

  std::vector<Section> sections;
  std::vector<Symbol> symbols;
};

/// The `index`-th T of `bytes`. Throws std::out_of_range.
template <class T>
T read_as(std::string_view bytes, std::size_t index = 0) {
  T value{};
  static_cast<void>(bytes.at((index + 1) * sizeof(T) - 1));
  bytes.copy(reinterpret_cast<char*>(&value), sizeof(T), index * sizeof(T));
  return value;
}

}  // namespace cuspid::cpu
