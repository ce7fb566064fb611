#include "compiler/cast_checks.hpp"

#include <algorithm>

#include "compiler/elf_file.hpp"

namespace cuspid::cpu {
namespace {

#if defined(__x86_64__)
constexpr bool conversions_lack_a_sign = true;
#else
constexpr bool conversions_lack_a_sign = false;
#endif

struct CheckedCast {
  unsigned from_bits = 0, to_bits = 0;  ///< 0 for a check of something else.
  bool is_signed = true;
};

/// The data of a check refers to its types, which begin as CheckedType in cuspid/sanitizer_data.h does.
CheckedCast cast_of(const ElfFile& file, const ElfFile::Section& check) {
  CheckedCast cast;
  for (const std::size_t index : check.references) {
    const ElfFile::Section& type = file.sections[index];
    if (type.name.find(".Lubsan_type") == std::string_view::npos) continue;
    if (type.bytes.find("]'") != std::string_view::npos) return {};  // An array has the kind of its elements.
    const unsigned kind = read_as<std::uint16_t>(type.bytes), width = read_as<std::uint16_t>(type.bytes, 1);
    if (kind == 1) cast.from_bits = width;
    if (kind == 0) cast = {cast.from_bits, 1U << width / 2, width % 2 == 1};
  }
  return cast.from_bits != 0 && cast.to_bits != 0 ? cast : CheckedCast{};
}

/// See the log in cuspid/cast_macros.h.
bool logs_folded_cast(const ElfFile::Section& section) {
  return section.name == ".rodata.cuspid_cast_log" &&
         section.bytes.find(std::string_view("\0\0", 2)) != std::string_view::npos;
}

}  // namespace

bool needs_careful_casts(std::string_view object, bool is_from_clang) {
  const ElfFile file(object);
  const auto has_symbol = [&](std::string_view start) {
    return std::ranges::any_of(file.symbols,
                               [&](const auto& symbol) { return symbol.name.starts_with(start); });
  };
  if (is_from_clang) return has_symbol("__ubsan_handle_float_cast_overflow");
  const bool converts_floats = has_symbol("__cuspid_converts_floats");
  return std::ranges::any_of(file.sections, [&](const ElfFile::Section& section) {
    if (logs_folded_cast(section)) return true;
    if (section.name.find(".Lubsan_data") == std::string_view::npos) return false;
    const CheckedCast cast = cast_of(file, section);
    return (conversions_lack_a_sign && !cast.is_signed) ||
           (converts_floats && cast.from_bits == 64 && cast.to_bits == 32);
  });
}

bool has_folded_cast(std::string_view object) {
  return std::ranges::any_of(ElfFile(object).sections, logs_folded_cast);
}

}  // namespace cuspid::cpu
