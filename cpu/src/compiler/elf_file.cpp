#include "compiler/elf_file.hpp"

#include <elf.h>

#include <algorithm>
#include <stdexcept>

namespace cuspid::cpu {
namespace {

std::string_view name_at(std::string_view table, std::size_t offset) {
  table = table.substr(offset);
  return table.substr(0, table.find('\0'));
}

}  // namespace

ElfFile::ElfFile(std::string_view bytes) {
  if (!bytes.starts_with(ELFMAG "\2")) throw std::out_of_range("the host compiler wrote no 64-bit ELF file");
  const auto file = read_as<Elf64_Ehdr>(bytes);
  if (file.e_shnum == 0)
    throw std::out_of_range("the program has more than about 20000 functions and variables");
  const auto header = [&](std::size_t index) {
    return read_as<Elf64_Shdr>(bytes.substr(file.e_shoff), index);
  };
  const auto contents = [&](std::size_t index) {
    const Elf64_Shdr section = header(index);
    return section.sh_type == SHT_NOBITS ? std::string_view()
                                         : bytes.substr(section.sh_offset, section.sh_size);
  };

  for (std::size_t i = 0; i < file.e_shnum; ++i) {
    const Elf64_Shdr section = header(i);
    sections.push_back({name_at(contents(file.e_shstrndx), section.sh_name),
                        contents(i),
                        section.sh_size,
                        std::max<std::size_t>(section.sh_addralign, 1),
                        {}});
    for (std::size_t k = 0; section.sh_type == SHT_SYMTAB && k < section.sh_size / sizeof(Elf64_Sym); ++k) {
      const auto symbol = read_as<Elf64_Sym>(contents(i), k);
      symbols.push_back(
          {name_at(contents(section.sh_link), symbol.st_name), ELF64_ST_TYPE(symbol.st_info) + 0U,
           symbol.st_shndx < file.e_shnum ? symbol.st_shndx : 0U, symbol.st_value, symbol.st_size});
    }
  }

  for (std::size_t i = 0; file.e_type == ET_REL && i < file.e_shnum; ++i) {
    const Elf64_Shdr section = header(i);
    for (std::size_t k = 0; section.sh_type == SHT_RELA && k < section.sh_size / sizeof(Elf64_Rela); ++k) {
      const Symbol& target = symbols.at(ELF64_R_SYM(read_as<Elf64_Rela>(sections[i].bytes, k).r_info));
      sections.at(section.sh_info).references.push_back(target.section);
    }
  }
}

}  // namespace cuspid::cpu
