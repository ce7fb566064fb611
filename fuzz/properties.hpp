#pragma once

// What must hold of each parser on any bytes. libFuzzer and the seeded tests both check these.

#include <algorithm>
#include <string_view>

#include "cache/entry_format.hpp"
#include "cache/include_scan.hpp"
#include "image/declarations.hpp"
#include "image/image.hpp"
#include "signature/debug_types.hpp"
#include "signature/kernel_scan.hpp"
#include "signature/type_table.hpp"

namespace cuspid::fuzz {

inline bool lies_within(std::string_view part, std::string_view whole) {
  return part.empty() || (part.begin() >= whole.begin() && part.end() <= whole.end());
}

/// Kernel names come from inside the image, and what passes a check has a known format.
inline bool image(std::string_view bytes) {
  for (const std::string_view symbol : detail::cubin_kernels(bytes)) {
    if (!lies_within(symbol, bytes)) return false;
  }
  const bool is_loadable = !detail::image_defect(bytes, CodeType::cubin);
  const bool is_object = !detail::image_defect(bytes, CodeType::object);
  return (is_loadable || !is_object) && (!is_loadable || !bytes.empty());
}

/// Any bytes survive as a value and as notes, never under another key, and what decodes encodes alike.
inline bool cache_entry(std::string_view bytes) {
  const CacheEntry entry{std::string(bytes), std::string(bytes.substr(bytes.size() / 2))};
  const std::string file = detail::encode_entry("key", entry);
  if (detail::decode_entry("key", file) != entry || detail::decode_entry("other", file)) return false;
  if (const auto read = detail::decode_entry("key", bytes);
      read && bytes.starts_with("cuspidE2") && detail::encode_entry("key", *read) != bytes)
    return false;
  const auto info = detail::decode_notes(bytes);
  if (!info) return true;
  const auto again = detail::decode_notes(detail::encode_notes(*info));
  return again && again->declarations == info->declarations && again->signatures == info->signatures &&
         again->log == info->log && again->symbol_mapping == info->symbol_mapping;
}

/// No text hides a directive that follows it.
inline bool include_scan(std::string_view bytes) {
  static_cast<void>(detail::scan_includes(bytes));
  const auto scan = detail::scan_includes(std::string(bytes) + "\n\n#include <last.h>\n");
  return !scan.includes.empty() && scan.includes.back() == detail::Include{"last.h", false};
}

/// Declarations are parts of the text, and none is counted twice.
inline bool declarations(std::string_view bytes) {
  for (const auto& declaration : detail::parse_declarations(bytes)) {
    if (!lies_within(declaration.text, bytes) || !lies_within(declaration.symbol, declaration.text))
      return false;
  }
  return detail::extract_declarations(bytes).size() <= 2 * bytes.size();
}

/// A kernel's name is made of words of the text.
inline bool kernel_scan(std::string_view bytes) {
  return std::ranges::all_of(detail::scan_kernel_names({&bytes, 1}), [&](const std::string& name) {
    return bytes.find(detail::NameParts(name).base) != std::string_view::npos;
  });
}

/// No number lies outside its type, where a launch would write beyond its arguments.
inline bool has_sound_types(const detail::SignatureUnit& unit) {
  detail::TypeTable table(&unit.definitions);
  for (const auto& [symbol, spellings] : unit.by_symbol) {
    for (const std::string& spelling : spellings) {
      const detail::Type& type = table.find(spelling);
      const auto is_outside = [&](const detail::Scalar& scalar) { return scalar.bit_end() > 8 * type.size; };
      if (std::ranges::any_of(detail::scalars_of(type), is_outside)) return false;
    }
  }
  return true;
}

inline bool signatures(std::string_view bytes) {
  return std::ranges::all_of(detail::read_signatures(bytes), has_sound_types);
}

inline bool debug_information(std::string_view bytes) {
  return has_sound_types(detail::debug_signatures(bytes, std::vector<std::string>{"k"}));
}

}  // namespace cuspid::fuzz
