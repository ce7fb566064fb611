#include "signature/code_signatures.hpp"

#include <algorithm>

#include "image/declarations.hpp"
#include "signature/layout_source.hpp"
#include "signature/type_table.hpp"

namespace cuspid::detail {
namespace {

bool is_complete(const Signature& signature) {
  TypeTable table(signature.definitions);
  return std::ranges::none_of(signature.types,
                              [&](const std::string& type) { return table.find(type).lacks_layout(); });
}

}  // namespace

CodeSignatures::CodeSignatures(const CodeInfo& info, std::string_view ptx) : sources_(info.sources) {
  for (auto& declaration : parse_declarations(ptx))
    declared_.emplace(declaration.symbol, std::move(declaration.parameters));
  add_units(info.signatures);
  for (const SignatureUnit& unit : units_) {
    if (unit.has_layouts) continue;
    for (const auto& [symbol, types] : unit.by_symbol)
      by_symbol_.emplace(symbol, Signature{types, &unit.definitions});
    for (const auto& [name, types] : unit.by_name)
      by_base_name_.emplace(std::string(NameParts(name).base) + '\t' + name,
                            Signature{types, &unit.definitions});
  }
}

void CodeSignatures::add_units(std::string_view text) {
  for (SignatureUnit& read : read_signatures(text)) {
    const SignatureUnit& unit = units_.emplace_back(std::move(read));
    if (!unit.has_layouts) continue;
    for (const auto& [symbol, types] : unit.by_symbol)
      laid_out_.emplace(symbol, Signature{types, &unit.definitions});
  }
}

const std::vector<Parameter>* CodeSignatures::declared(const std::string& symbol) const {
  const auto found = declared_.find(symbol);
  return found == declared_.end() ? nullptr : &found->second;
}

std::optional<Signature> CodeSignatures::probed(const std::string& symbol) const {
  if (const auto found = by_symbol_.find(symbol_key(symbol)); found != by_symbol_.end()) return found->second;
  if (const auto demangled = demangle_kernel(symbol)) {
    // Linked sources may overload a name.
    const auto [first, last] =
        by_base_name_.equal_range(std::string(NameParts(demangled->name).base) + '\t' + demangled->name);
    const auto found =
        std::find_if(first, last, [&](const auto& entry) { return entry.second.types == demangled->types; });
    return found == last ? std::nullopt : std::optional(found->second);
  }
  // The symbol of an extern "C" kernel does not tell its namespace.
  const auto first = by_base_name_.lower_bound(symbol + '\t');
  const auto last = by_base_name_.lower_bound(symbol + '\n');
  return first != last && std::next(first) == last ? std::optional(first->second) : std::nullopt;
}

std::optional<Signature> CodeSignatures::laid_out(const std::string& symbol) {
  const std::string key = symbol_key(symbol);
  for (std::unique_lock lock(mutex_);;) {
    if (const auto found = laid_out_.find(key); found != laid_out_.end()) return found->second;
    const auto next =
        std::ranges::find_if(sources_, [&](const auto& source) { return source->may_define(symbol); });
    if (next == sources_.end()) return std::nullopt;
    const CodeInfo::Source source = *next;  // NOLINT(*-copy-initialization): it is erased below.
    lock.unlock();
    const std::string text = source->signatures();
    lock.lock();
    if (std::erase(sources_, source) > 0) add_units(text);
  }
}

std::string complete_signatures(const CodeInfo& info) {
  const CodeSignatures known(info, {});
  const auto is_known = [&](const std::string& symbol) {
    auto signature = known.probed(symbol);
    if (const auto demangled = demangle_kernel(symbol); !signature && demangled)
      signature = {demangled->types};
    return signature && is_complete(*signature);
  };
  std::string text = info.signatures;
  for (const CodeInfo::Source& source : info.sources) {
    const auto kernels = source->kernels();
    if (!kernels || !std::ranges::all_of(*kernels, is_known)) text += source->signatures();
  }
  return text;
}

}  // namespace cuspid::detail
