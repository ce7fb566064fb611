#include "image/image.hpp"

#include <algorithm>
#include <cstring>

#include "cuspid/native/text.hpp"
#include "image/elf.hpp"

namespace cuspid::detail {
namespace {

using elf::SectionType;
using Defect = std::optional<std::string>;

constexpr std::string_view fatbin_magic = "\x50\xED\x55\xBA";
constexpr std::string_view archive_magic = "!<arch>\n";
constexpr std::string_view tile_ir_magic = "\x7FTileIR";
constexpr std::string_view cpu_device_magic = "\177CUSPCPU";
constexpr std::size_t cpu_device_size_offset = 16;
constexpr unsigned char cuda_entry_symbol = 0x10;  // In st_other.

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t contents_size;
};

struct FatbinEntryHeader {
  std::uint32_t kind_and_version;
  std::uint32_t header_size;
  std::uint64_t contents_size;
};

bool holds(std::string_view image, std::uint64_t offset, std::uint64_t size) {
  return offset <= image.size() && size <= image.size() - offset;
}

template <class Record>
std::optional<Record> record_at(std::string_view image, std::uint64_t offset) {
  if (!holds(image, offset, sizeof(Record))) return std::nullopt;
  Record record;
  std::memcpy(&record, image.data() + offset, sizeof record);
  return record;
}

std::string cut_off(std::string_view image, const char* part) {
  return concat("it is cut off or damaged: ", part, " reaches past its ", image.size(), " bytes");
}

/// Empty if the table does not lie within the image.
std::optional<std::vector<elf::Section>> elf_sections(std::string_view image) {
  const auto header = record_at<elf::Header>(image, 0);
  const auto first = header ? record_at<elf::Section>(image, header->e_shoff) : std::nullopt;
  if (!first || header->e_shentsize != sizeof(elf::Section)) return std::nullopt;
  const std::uint64_t count = header->e_shnum != 0 ? header->e_shnum : first->sh_size;  // If above 65279.
  if (count == 0 || count > (image.size() - header->e_shoff) / sizeof(elf::Section)) return std::nullopt;
  std::vector<elf::Section> sections(count);
  std::memcpy(sections.data(), image.data() + header->e_shoff, count * sizeof(elf::Section));
  return sections;
}

std::string_view section_bytes(std::string_view image, const elf::Section& section) {
  return holds(image, section.sh_offset, section.sh_size) ? image.substr(section.sh_offset, section.sh_size)
                                                          : "";
}

Defect elf_defect(std::string_view image) {
  const auto header = record_at<elf::Header>(image, 0);
  if (!header) return cut_off(image, "the ELF header");
  if (header->ei_class != elf::Header::class_64) return "it is not a 64-bit ELF file";
  const auto sections = elf_sections(image);
  if (!sections) return cut_off(image, "the table of sections");
  if (!holds(image, header->e_phoff, std::uint64_t{header->e_phnum} * header->e_phentsize)) {
    return cut_off(image, "the table of segments");
  }
  if (header->e_shstrndx != elf::Section::index_is_elsewhere && header->e_shstrndx >= sections->size()) {
    return "it is damaged: its section names are missing";
  }
  for (const elf::Section& section : *sections) {
    // Some of CUDA's own types, such as that of shared memory, have a size but no bytes in the file.
    const bool has_bytes = section.sh_type != SectionType::null && section.sh_type != SectionType::no_bits &&
                           section.sh_type <= SectionType::first_of_processor;
    if (has_bytes && !holds(image, section.sh_offset, section.sh_size)) return cut_off(image, "a section");
  }
  return std::nullopt;
}

Defect fatbin_defect(std::string_view image) {
  const auto header = record_at<FatbinHeader>(image, 0);
  if (!header || !holds(image, header->header_size, header->contents_size))
    return cut_off(image, "the fatbin");
  for (auto rest = image.substr(header->header_size, header->contents_size); !rest.empty();) {
    const auto entry = record_at<FatbinEntryHeader>(rest, 0);
    if (!entry || entry->header_size < sizeof *entry ||
        !holds(rest, entry->header_size, entry->contents_size)) {
      return cut_off(image, "an entry of the fatbin");
    }
    rest.remove_prefix(entry->header_size + entry->contents_size);
  }
  return std::nullopt;
}

/// Empty where the bytes are no cubin.
struct CubinTables {
  explicit CubinTables(std::string_view image)
      : cubin(image), sections(elf_sections(image).value_or(std::vector<elf::Section>())) {
    const auto table = std::ranges::find(sections, SectionType::symbols, &elf::Section::sh_type);
    if (table == sections.end() || table->sh_link >= sections.size()) return;
    const std::string_view names = contents(sections[table->sh_link]);
    for (std::size_t at = 0; const auto symbol = record_at<elf::Symbol>(contents(*table), at);
         at += sizeof *symbol) {
      const std::string_view name = names.substr(std::min<std::size_t>(symbol->st_name, names.size()));
      symbols.emplace_back(name.substr(0, name.find('\0')), *symbol);
    }
  }

  [[nodiscard]] std::string_view contents(const elf::Section& section) const {
    return section_bytes(cubin, section);
  }

  std::string_view cubin;
  std::vector<elf::Section> sections;
  std::vector<std::pair<std::string_view, elf::Symbol>> symbols;
};

}  // namespace

Defect image_defect(std::string_view image, CodeType type) {
  if (image.empty()) return "it is empty";
  if (image.starts_with(elf::magic)) return elf_defect(image);
  if (image.starts_with(fatbin_magic)) return fatbin_defect(image);
  if (image.starts_with(cpu_device_magic)) {  // That device checks the rest.
    const auto size = record_at<std::uint64_t>(image, cpu_device_size_offset);
    return size && *size <= image.size() ? Defect() : cut_off(image, "the CPU device's code");
  }
  if (type == CodeType::ltoir || image.starts_with(tile_ir_magic))
    return std::nullopt;  // Their layout is private.
  if (type == CodeType::library) return image.starts_with(archive_magic) ? Defect() : "it is not an archive";
  if (type == CodeType::object) return "it is not an ELF file";
  if (image.substr(0, image.find('\0')).find(".version") != std::string_view::npos) return std::nullopt;
  return "it is neither a cubin, a fatbin nor PTX with a .version directive";
}

std::string_view elf_section(std::string_view elf, std::string_view name) {
  const auto sections = elf_sections(elf);
  if (!sections) return {};
  const std::size_t given = record_at<elf::Header>(elf, 0)->e_shstrndx;
  const std::size_t index = given == elf::Section::index_is_elsewhere ? sections->front().sh_link : given;
  const std::string_view names = index < sections->size() ? section_bytes(elf, (*sections)[index]) : "";
  const std::string wanted = std::string(name) + '\0';
  for (const elf::Section& section : *sections) {
    if (section.sh_name < names.size() && names.substr(section.sh_name).starts_with(wanted))
      return section_bytes(elf, section);
  }
  return {};
}

std::vector<std::string_view> cubin_kernels(std::string_view cubin) {
  std::vector<std::string_view> kernels;
  for (const auto& [name, symbol] : CubinTables(cubin).symbols) {
    if ((symbol.st_other & cuda_entry_symbol) != 0 && !name.empty()) kernels.push_back(name);
  }
  return kernels;
}

std::vector<std::string> cubin_definitions(std::string_view cubin) {
  std::vector<std::string> names;
  for (const auto& [name, symbol] : CubinTables(cubin).symbols) {
    if (symbol.is_global() && symbol.st_shndx != elf::Section::undefined &&
        symbol.st_shndx != elf::Section::common && !name.starts_with('.'))
      names.emplace_back(name);
  }
  return names;
}

bool has_variables(std::string_view image) {
  if (image.starts_with(cpu_device_magic)) return true;
  if (image.find(".nv.constant3") != std::string_view::npos) return true;  // The section of __constant__.
  // Every constexpr variable has a symbol too, but only those that code reaches have a relocation.
  const CubinTables tables(image);
  for (const elf::Section& section : tables.sections) {
    if (section.sh_type != SectionType::relocations &&
        section.sh_type != SectionType::relocations_with_addends)
      continue;
    const std::size_t step = sizeof(elf::Relocation) + (section.sh_type == SectionType::relocations ? 0 : 8);
    for (std::size_t at = 0; const auto row = record_at<elf::Relocation>(tables.contents(section), at);
         at += step) {
      if (row->symbol() >= tables.symbols.size()) return true;
      const auto& [name, symbol] = tables.symbols[row->symbol()];
      const bool is_compilers_own = name.starts_with("$str") || name.starts_with('.') ||
                                    name.starts_with("__unnamed") || name.starts_with("__cudart") ||
                                    name.starts_with("__nv_");
      if (!symbol.is_function() && symbol.st_size > 0 && !is_compilers_own) return true;
    }
  }
  return false;
}

}  // namespace cuspid::detail
