#include "signature/debug_types.hpp"

#include <algorithm>
#include <utility>

#include "image/elf.hpp"
#include "signature/dwarf.hpp"
#include "signature/spelling.hpp"

namespace cuspid::detail {
namespace {

constexpr int deepest_declarator = 64;
constexpr std::size_t most_members = 1 << 16;

std::string number_spelling(const DwarfEntry& entry) {
  const std::uint64_t size = entry.size.value_or(0);
  if (entry.name == "char") return "char";
  switch (entry.encoding) {  // The compilers differ in the names, but not in these.
    case 2: return "bool";
    case 4: return size == 8 ? "double" : size == 4 ? "float" : size == 2 ? "__half" : "";
    case 5:
    case 6: return integer_spelling(size, true);
    case 7:
    case 8:
    case 16: return integer_spelling(size, false);
    default: return {};
  }
}

bool is_record(const DwarfEntry& entry) {
  return entry.tag == DwarfTag::structure || entry.tag == DwarfTag::class_type ||
         entry.tag == DwarfTag::union_type;
}

bool is_qualifier(const DwarfEntry& entry) {
  using enum DwarfTag;
  return entry.tag == alias || entry.tag == const_type || entry.tag == volatile_type ||
         entry.tag == restrict_type;
}

/// Spells types as the demangler does, and defines the structs and enums among them.
class DebugTypes {
 public:
  DebugTypes(const DwarfEntries& entries, Definitions& definitions)
      : entries_(entries), definitions_(definitions) {}

  void add_parameters(const DwarfEntry& function, TypeList& types) {
    for (const DwarfEntry* child : function.children) {
      if (child->tag == DwarfTag::parameter) types.push_back(spell(child->type));
      if (child->tag != DwarfTag::parameter_pack) continue;
      for (const DwarfEntry* packed : child->children) types.push_back(spell(packed->type));
    }
  }

  /// Members may name further structs, in chains too long for recursion.
  void define_all() {
    while (!pending_.empty()) {
      const auto [entry, definition] = pending_.back();
      pending_.pop_back();
      std::vector<MemberDefinition> members;
      visits_ = 0;
      if (add_members(*entry, 0, members, 0)) definition->members = std::move(members);
    }
  }

 private:
  [[nodiscard]] const DwarfEntry* at(std::uint64_t offset) const {
    const auto found = entries_.find(offset);
    return found == entries_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] const DwarfEntry* unqualified(std::uint64_t offset) const {
    const DwarfEntry* entry = at(offset);
    for (int depth = 0; entry != nullptr && is_qualifier(*entry) && depth < deepest_declarator; ++depth)
      entry = at(entry->type);
    return entry;
  }

  std::string spell(std::uint64_t offset) {
    using enum DwarfTag;
    std::string declarator;  // It grows outwards, from the variable to the named type.
    std::string_view alias_name;
    bool is_const = false;
    const DwarfEntry* entry = at(offset);
    for (int depth = 0; entry != nullptr && depth < deepest_declarator; entry = at(entry->type), ++depth) {
      if (is_qualifier(*entry)) {
        is_const |= entry->tag == const_type;
        if (entry->tag == alias) alias_name = entry->name;
      } else if (entry->tag == pointer || entry->tag == reference || entry->tag == rvalue_reference) {
        declarator.insert(0, std::exchange(is_const, false) && !declarator.empty() ? "* const" : "*");
      } else if (entry->tag == array) {
        if (declarator.starts_with('*')) declarator.insert(0, " (").push_back(')');
        if (!declarator.ends_with(']')) declarator += ' ';
        for (const DwarfEntry* each : entry->children)
          declarator += '[' + std::to_string(each->count.value_or(0)) + ']';
      } else if (entry->tag == function_type) {
        return "void const" + declarator;
      } else {
        break;
      }
    }
    return name_of(entry, alias_name) + (is_const && !declarator.empty() ? " const" : "") + declarator;
  }

  std::string name_of(const DwarfEntry* entry, std::string_view alias_name) {
    if (entry == nullptr || entry->name == "void") return "void";
    if (entry->tag == DwarfTag::number && !number_spelling(*entry).empty()) return number_spelling(*entry);
    if (const auto known = names_.find(entry); known != names_.end()) return known->second;

    std::string name(!entry->name.empty() ? entry->name : !alias_name.empty() ? alias_name : "unnamed");
    std::ranges::replace_if(name, [](char c) { return c == '\t' || c == '\n'; }, ' ');
    if (is_from_library(*entry)) name.insert(0, "cuda::std::");
    if (definitions_.contains(name)) name += " #" + std::to_string(names_.size());
    Definition& definition = definitions_[name] = {.size = entry->size.value_or(0)};
    if (entry->tag == DwarfTag::enumeration) {
      const DwarfEntry* underlying = unqualified(entry->type);
      definition.underlying = underlying != nullptr ? number_spelling(*underlying) : Definition::either_sign;
    }
    if (is_record(*entry) && definition.size != 0) pending_.emplace_back(entry, &definition);
    return names_[entry] = name;
  }

  /// NVIDIA's compiler writes no namespaces, but only a library's members have reserved names.
  [[nodiscard]] bool is_from_library(const DwarfEntry& entry) const {
    const std::string_view base = NameParts(entry.name).base;
    if (base == "byte") return entry.tag == DwarfTag::enumeration;
    if (base != "complex" && base != "span" && !base.ends_with("mdspan")) return false;
    return std::ranges::any_of(entry.children, [&](const DwarfEntry* child) {
      if (!is_base(*child)) return child->tag == DwarfTag::member && child->name.starts_with("__");
      const DwarfEntry* type = unqualified(child->type);
      return type != nullptr && (type->name.starts_with("__") || type->name.starts_with("mdspan<"));
    });
  }

  /// NVIDIA's compiler writes a base class as a member.
  static bool is_base(const DwarfEntry& entry) {
    return entry.tag == DwarfTag::base_class ||
           (entry.tag == DwarfTag::member && entry.name.starts_with("__b_"));
  }

  /// False if a member has no fixed place.
  bool add_members(const DwarfEntry& record, std::uint64_t bit_start, std::vector<MemberDefinition>& members,
                   int depth) {
    for (const DwarfEntry* child : record.children) {
      if ((child->tag != DwarfTag::member && !is_base(*child)) || child->is_declaration) continue;
      if (!child->location || depth > deepest_declarator || ++visits_ > most_members) return false;
      const DwarfEntry* type = unqualified(child->type);
      if (type == nullptr) return false;
      std::uint64_t bit_offset = bit_start + child->bit_offset.value_or(8 * *child->location);
      if (child->high_bit_offset)
        bit_offset +=
            8 * child->size.value_or(type->size.value_or(0)) - *child->high_bit_offset - child->bit_size;
      if (is_record(*type) && (is_base(*child) || child->name.empty())) {
        if (type->is_declaration || !add_members(*type, bit_offset, members, depth + 1)) return false;
      } else if (!child->name.empty()) {
        members.push_back({std::string(child->name), spell(child->type), bit_offset, child->bit_size});
      }
    }
    return true;
  }

  const DwarfEntries& entries_;
  Definitions& definitions_;
  std::map<const DwarfEntry*, std::string> names_;
  std::vector<std::pair<const DwarfEntry*, Definition*>> pending_;
  std::size_t visits_ = 0;
};

}  // namespace

SignatureUnit debug_signatures(std::string_view image, std::span<const std::string> symbols) {
  // The CPU device's image has a shared object after its manifest.
  const DwarfEntries entries = read_dwarf(image.substr(std::min(image.find(elf::magic), image.size())));
  // The entry of an extern "C" function has no symbol, nor has GCC's of a static one.
  std::multimap<std::string_view, const DwarfEntry*> by_symbol;
  std::multimap<std::string_view, const DwarfEntry*> by_name;
  for (const auto& [offset, entry] : entries) {
    if (entry.tag != DwarfTag::function || (entry.parent != nullptr && is_record(*entry.parent))) continue;
    entry.symbol.empty() ? by_name.emplace(entry.name, &entry) : by_symbol.emplace(entry.symbol, &entry);
  }
  SignatureUnit unit{.has_layouts = true};
  DebugTypes types(entries, unit.definitions);
  for (const std::string& symbol : symbols) {
    const auto demangled = demangle_kernel(symbol);
    const std::string_view name =
        demangled ? std::string_view(demangled->name).substr(NameParts(demangled->name).scope.size())
                  : symbol;
    const DwarfEntry* function = by_symbol.contains(symbol) ? by_symbol.find(symbol)->second
                                 : by_name.count(name) == 1 ? by_name.find(name)->second
                                                            : nullptr;
    if (function != nullptr) types.add_parameters(*function, unit.by_symbol[symbol_key(symbol)]);
  }
  types.define_all();
  return unit;
}

}  // namespace cuspid::detail
