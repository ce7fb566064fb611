#include "compiler/host_code.hpp"

#include <elf.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <vector>

#include "common/text.hpp"
#include "compiler/build_error.hpp"
#include "compiler/elf_file.hpp"

namespace cuspid::cpu {
namespace {

/// Of a mangled name, the last identifier before any template arguments.
std::string_view own_name(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  std::string_view name;
  symbol.remove_prefix(std::min(symbol.find_first_not_of("NL", 2), symbol.size()));
  for (std::size_t length = 0;; symbol.remove_prefix(symbol.starts_with('L') ? 1 : 0)) {
    const auto [digits_end, error] = std::from_chars(symbol.data(), symbol.data() + symbol.size(), length);
    if (error != std::errc()) return name;
    symbol.remove_prefix(digits_end - symbol.data());
    name = symbol.substr(0, length);
    symbol.remove_prefix(name.size());
  }
}

bool is_device_variable(const ElfFile::Symbol& symbol, const ProgramWithHostCode& program) {
  return symbol.type == STT_OBJECT && program.device_names.contains(own_name(symbol.name));
}

std::vector<std::size_t> sections_named(const ElfFile& file, std::string_view name) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < file.sections.size(); ++i) {
    if (file.sections[i].name == name) found.push_back(i);
  }
  return found;
}

std::vector<bool> reached_from(const ElfFile& file, std::vector<std::size_t> pending) {
  std::vector<bool> is_reached(file.sections.size());
  while (!pending.empty()) {
    const std::size_t index = pending.back();
    pending.pop_back();
    // Type information, which virtual tables point to, would need the C++ library.
    if (is_reached[index] || file.sections[index].name.find("._ZTI") != std::string_view::npos) continue;
    is_reached[index] = true;
    std::ranges::copy(file.sections[index].references, std::back_inserter(pending));
  }
  return is_reached;
}

std::vector<bool> sections_of_device_code(const ElfFile& file, const ProgramWithHostCode& program) {
  std::vector<std::size_t> pending =
      sections_named(file, text_of(".init_array.", device_initializer_priority));
  for (const ElfFile::Symbol& symbol : file.symbols) {
    if (symbol.name.starts_with("__cuspid") || symbol.name.starts_with("__wrap_") ||
        is_device_variable(symbol, program))
      pending.push_back(symbol.section);
  }
  const auto is_record = [&](std::size_t index) {
    return file.sections[index].name.find("13kernel_record") != std::string_view::npos;
  };
  for (std::size_t i = 0; i < file.sections.size(); ++i) {
    if (file.sections[i].name.starts_with(".text") &&
        std::ranges::any_of(file.sections[i].references, is_record))
      pending.push_back(i);
  }
  return reached_from(file, std::move(pending));
}

/// Its initialiser is cut off with the host's code, so kernels would read zeros.
void refuse_host_variables_set_at_load(const ElfFile& file, const std::vector<bool>& is_device_code,
                                       const ProgramWithHostCode& program) {
  const std::vector<bool> is_set = reached_from(file, sections_named(file, ".init_array"));
  for (const ElfFile::Symbol& symbol : file.symbols) {
    const std::string_view name = own_name(symbol.name);
    if (symbol.type != STT_OBJECT || name.empty() || name.starts_with('_') ||
        is_device_variable(symbol, program))
      continue;
    const std::string_view section = file.sections[symbol.section].name;
    const bool is_constant = section.starts_with(".rodata") || section.starts_with(".data.rel.ro");
    if (is_set[symbol.section] && is_device_code[symbol.section] && !is_constant) {
      throw BuildError(
          NVRTC_ERROR_COMPILATION,
          text_of("device code uses the host's variable '", name,
                  "', whose value is not a constant to the CPU device; make it constexpr or __device__"));
    }
  }
}

}  // namespace

VariableNames variables_set_at_load(std::string_view object, const ProgramWithHostCode& program) {
  const ElfFile file(object);
  const std::vector<bool> is_reached = reached_from(file, sections_named(file, ".init_array"));
  VariableNames names;
  for (const ElfFile::Symbol& symbol : file.symbols) {
    if (is_device_variable(symbol, program) && is_reached[symbol.section])
      names.emplace(own_name(symbol.name));
  }
  return names;
}

std::string without_host_code(std::string object, const ProgramWithHostCode& program) {
  const ElfFile file(object);
  const std::vector<bool> is_reached = sections_of_device_code(file, program);
  refuse_host_variables_set_at_load(file, is_reached, program);
  const std::size_t table = read_as<Elf64_Ehdr>(object).e_shoff;
  const auto header_of = [&](std::size_t index) {
    return read_as<Elf64_Shdr>(std::string_view(object).substr(table), index);
  };
  const auto is_cut_off = [&](std::size_t index) {
    const auto flags = header_of(index).sh_flags;
    return !is_reached[index] && (flags & (SHF_ALLOC | SHF_EXCLUDE)) != 0 && (flags & SHF_TLS) == 0 &&
           file.sections[index].name != ".eh_frame";
  };

  for (std::size_t i = 0; i < file.sections.size(); ++i) {
    Elf64_Shdr header = header_of(i);
    const std::string_view bytes = file.sections[i].bytes;
    if (header.sh_type == SHT_SYMTAB) {
      for (std::size_t k = 0; k < file.symbols.size(); ++k) {
        auto symbol = read_as<Elf64_Sym>(bytes, k);
        if (is_cut_off(file.symbols[k].section)) symbol.st_size = 0;
        std::memcpy(&object[header.sh_offset + k * sizeof symbol], &symbol, sizeof symbol);
      }
    } else if (header.sh_type == SHT_RELA && is_cut_off(header.sh_info)) {
      std::fill_n(&object[header.sh_offset], header.sh_size, '\0');  // Type 0 does nothing.
    } else if (header.sh_type == SHT_RELA && is_reached[header.sh_info]) {
      for (std::size_t k = 0; k < header.sh_size / sizeof(Elf64_Rela); ++k) {
        if (file.symbols.at(ELF64_R_SYM(read_as<Elf64_Rela>(bytes, k).r_info)).name == "__cuspid_launch")
          throw BuildError(NVRTC_ERROR_COMPILATION,
                           "the CPU device cannot launch from a kernel; this code needs a GPU");
      }
    } else if ((header.sh_type == SHT_INIT_ARRAY || header.sh_type == SHT_FINI_ARRAY) && !is_reached[i]) {
      header.sh_flags = SHF_EXCLUDE;
    } else if (header.sh_type == SHT_NOBITS && is_cut_off(i)) {
      header.sh_size = 0;  // Host arrays can be huge.
    }
    std::memcpy(&object[table + i * sizeof header], &header, sizeof header);
  }
  return object;
}

}  // namespace cuspid::cpu
