#pragma once

// The records of 64-bit ELF that a cubin has, whatever format the host's own programs are in. The names of
// their fields are those of the System V ABI.

#include <cstdint>
#include <string_view>

namespace cuspid::detail::elf {

inline constexpr std::string_view magic = "\177ELF";

struct Header {
  static constexpr std::uint8_t class_64 = 2;

  std::uint32_t magic;
  std::uint8_t ei_class;
  std::uint8_t rest_of_ident[11];
  std::uint16_t e_type, e_machine;
  std::uint32_t e_version;
  std::uint64_t e_entry, e_phoff, e_shoff;
  std::uint32_t e_flags;
  std::uint16_t e_ehsize, e_phentsize, e_phnum, e_shentsize, e_shnum, e_shstrndx;
};

enum class SectionType : std::uint32_t {
  null = 0,
  symbols = 2,
  relocations_with_addends = 4,
  no_bits = 8,
  relocations = 9,
  first_of_processor = 0x70000000,
};

struct Section {
  // Indices that name no section.
  static constexpr std::uint16_t undefined = 0, common = 0xFFF2, index_is_elsewhere = 0xFFFF;

  std::uint32_t sh_name;
  SectionType sh_type;
  std::uint64_t sh_flags, sh_addr, sh_offset, sh_size;
  std::uint32_t sh_link, sh_info;
  std::uint64_t sh_addralign, sh_entsize;
};

struct Symbol {
  [[nodiscard]] bool is_global() const { return st_info >> 4 == 1; }
  [[nodiscard]] bool is_function() const { return (st_info & 15) == 2; }

  std::uint32_t st_name;
  std::uint8_t st_info, st_other;
  std::uint16_t st_shndx;
  std::uint64_t st_value, st_size;
};

/// An addend of 8 bytes may follow.
struct Relocation {
  [[nodiscard]] std::uint64_t symbol() const { return r_info >> 32; }

  std::uint64_t r_offset, r_info;
};

static_assert(sizeof(Header) == 64 && sizeof(Section) == 64 && sizeof(Symbol) == 24);

}  // namespace cuspid::detail::elf
