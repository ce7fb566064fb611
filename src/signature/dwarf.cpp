#include "signature/dwarf.hpp"

#include <cstring>

#include "image/image.hpp"

namespace cuspid::detail {
namespace {

struct UnreadableDwarf {};

class DwarfBytes {
 public:
  explicit DwarfBytes(std::string_view bytes, std::uint64_t start = 0) : bytes_(bytes) { take(start); }

  [[nodiscard]] std::uint64_t position() const { return position_; }
  [[nodiscard]] bool is_done() const { return position_ == bytes_.size(); }

  std::string_view take(std::uint64_t size) {
    if (size > bytes_.size() - position_) throw UnreadableDwarf();
    position_ += size;
    return bytes_.substr(position_ - size, size);
  }

  /// Of at most 8 bytes.
  std::uint64_t fixed(std::size_t size) {
    std::uint64_t value = 0;
    std::memcpy(&value, take(size).data(), size);
    return value;
  }

  /// LEB128.
  std::uint64_t variable(bool is_signed = false) {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift = std::min(shift + 7, 64U)) {
      const std::uint64_t byte = fixed(1);
      if (shift < 64) value |= (byte & 0x7F) << shift;
      if (byte >= 0x80) continue;
      return is_signed && byte >= 0x40 && shift + 7 < 64 ? value | ~std::uint64_t{0} << (shift + 7) : value;
    }
  }

  std::string_view text() {
    const std::string_view found = take(bytes_.find('\0', position_) - position_);
    take(1);
    return found;
  }

 private:
  std::string_view bytes_;
  std::uint64_t position_ = 0;
};

struct Abbreviation {
  struct Attribute {
    std::uint64_t name;
    std::uint64_t form;
    std::uint64_t constant;
  };
  DwarfTag tag;
  bool has_children;
  std::vector<Attribute> attributes = {};
};

std::map<std::uint64_t, Abbreviation> read_abbreviations(DwarfBytes bytes) {
  constexpr std::uint64_t implicit_constant = 0x21;
  std::map<std::uint64_t, Abbreviation> abbreviations;
  while (const std::uint64_t code = bytes.is_done() ? 0 : bytes.variable()) {
    auto& made = abbreviations[code] = {static_cast<DwarfTag>(bytes.variable()), bytes.fixed(1) != 0};
    for (;;) {
      const std::uint64_t name = bytes.variable();
      const std::uint64_t form = bytes.variable();
      if (name == 0) break;
      made.attributes.push_back({name, form, form == implicit_constant ? bytes.variable(true) : 0});
    }
  }
  return abbreviations;
}

/// The numbers of forms and attributes are those of the DWARF 5 standard, section 7.5.
class DwarfReader {
 public:
  explicit DwarfReader(std::string_view elf)
      : info_(elf_section(elf, ".debug_info")),
        abbreviations_(elf_section(elf, ".debug_abbrev")),
        strings_(elf_section(elf, ".debug_str")),
        string_offsets_(elf_section(elf, ".debug_str_offsets")) {}

  DwarfEntries read() && {
    while (!info_.is_done()) read_unit();
    return std::move(entries_);
  }

 private:
  struct Value {
    std::uint64_t number = 0;
    std::optional<std::string_view> bytes = {};  ///< Of a string or a block.
  };

  void read_unit() {
    unit_start_ = info_.position();
    const std::uint64_t end = unit_start_ + 4 + info_.fixed(4);
    version_ = info_.fixed(2);
    if (version_ >= 5) info_.take(2);  // The type of unit, and the size of an address.
    const auto abbreviations = read_abbreviations(DwarfBytes(abbreviations_, info_.fixed(4)));
    if (version_ < 5) info_.take(1);
    std::vector<DwarfEntry*> open;
    while (info_.position() < end) {
      const std::uint64_t offset = info_.position();
      const std::uint64_t code = info_.variable();
      if (code == 0) {
        if (!open.empty()) open.pop_back();
        continue;
      }
      const auto abbreviation = abbreviations.find(code);
      if (abbreviation == abbreviations.end()) throw UnreadableDwarf();
      DwarfEntry& entry =
          entries_.emplace_hint(entries_.end(), offset, DwarfEntry{abbreviation->second.tag})->second;
      for (const auto& attribute : abbreviation->second.attributes)
        apply(attribute.name, value_of(attribute), entry);
      if (!open.empty()) {
        entry.parent = open.back();
        open.back()->children.push_back(&entry);
      }
      if (abbreviation->second.has_children) open.push_back(&entry);
    }
  }

  [[nodiscard]] Value string_at(std::uint64_t offset) const {
    return {0, DwarfBytes(strings_, offset).text()};
  }
  [[nodiscard]] Value string_number(std::uint64_t index) const {
    return string_at(DwarfBytes(string_offsets_, string_offsets_start_ + 4 * index).fixed(4));
  }

  Value value_of(const Abbreviation::Attribute& attribute) {
    switch (const std::uint64_t form = attribute.form) {
      case 0x0B:
      case 0x0C: return {info_.fixed(1)};  // data1, flag
      case 0x05: return {info_.fixed(2)};  // data2
      case 0x06:
      case 0x17:
      case 0x1F: return {info_.fixed(4)};  // data4, sec_offset, line_strp
      case 0x01:
      case 0x07:
      case 0x20: return {info_.fixed(8)};  // addr, data8, ref_sig8
      case 0x0F:
      case 0x1B:
      case 0x22:
      case 0x23: return {info_.variable()};      // udata, addrx, loclistx, rnglistx
      case 0x0D: return {info_.variable(true)};  // sdata
      case 0x29:
      case 0x2A:
      case 0x2B:
      case 0x2C: return {info_.fixed(form - 0x28)};  // addrx1 to 4
      case 0x19: return {1};                         // flag_present
      case 0x21: return {attribute.constant};
      case 0x10: return {info_.fixed(version_ == 2 ? 8 : 4)};  // ref_addr
      case 0x11:
      case 0x12:
      case 0x13:
      case 0x14: return {unit_start_ + info_.fixed(1U << (form - 0x11))};  // ref1 to 8
      case 0x15: return {unit_start_ + info_.variable()};                  // ref_udata
      case 0x08: return {0, info_.text()};                                 // string
      case 0x0E: return string_at(info_.fixed(4));                         // strp
      case 0x1A: return string_number(info_.variable());                   // strx
      case 0x25:
      case 0x26:
      case 0x27:
      case 0x28: return string_number(info_.fixed(form - 0x24));  // strx1 to 4
      case 0x0A: return {0, info_.take(info_.fixed(1))};          // block1
      case 0x03: return {0, info_.take(info_.fixed(2))};          // block2
      case 0x04: return {0, info_.take(info_.fixed(4))};          // block4
      case 0x09:
      case 0x18: return {0, info_.take(info_.variable())};  // block, exprloc
      case 0x1E: return {0, info_.take(16)};                // data16
      default: throw UnreadableDwarf();
    }
  }

  static DwarfEntry::Number member_location(const Value& value) {
    constexpr char plus_constant = 0x23;
    if (!value.bytes) return value.number;
    if (!value.bytes->starts_with(plus_constant)) return std::nullopt;
    return DwarfBytes(*value.bytes, 1).variable();
  }

  void apply(std::uint64_t attribute, const Value& value, DwarfEntry& entry) {
    switch (attribute) {
      case 0x03: entry.name = value.bytes.value_or(""); break;
      case 0x6E:
      case 0x2007: entry.symbol = value.bytes.value_or(""); break;
      case 0x49: entry.type = value.number; break;
      case 0x3E: entry.encoding = value.number; break;
      case 0x0B: entry.size = value.number; break;
      case 0x37: entry.count = value.number; break;
      case 0x2F: entry.count = value.number + 1; break;  // The upper bound.
      case 0x38: entry.location = member_location(value); break;
      case 0x0D: entry.bit_size = value.number; break;
      case 0x0C: entry.high_bit_offset = value.number; break;
      case 0x6B: entry.bit_offset = value.number; break;
      case 0x3C: entry.is_declaration = value.number != 0; break;
      case 0x72: string_offsets_start_ = value.number; break;
      default: break;
    }
  }

  DwarfBytes info_;
  std::string_view abbreviations_;
  std::string_view strings_;
  std::string_view string_offsets_;
  std::uint64_t string_offsets_start_ = 8;  // After their header.
  std::uint64_t unit_start_ = 0;
  std::uint64_t version_ = 0;
  DwarfEntries entries_;
};

}  // namespace

DwarfEntries read_dwarf(std::string_view elf) {
  try {
    return DwarfReader(elf).read();
  } catch (const UnreadableDwarf&) {
    return {};
  }
}

}  // namespace cuspid::detail
