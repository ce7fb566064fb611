#include "signature/spelling.hpp"

#include <charconv>
#include <cstdlib>
#include <memory>

#include "os/demangle.hpp"

namespace cuspid::detail {
namespace {

int depth_change(char c) {
  if (c == '<' || c == '(' || c == '[' || c == '{') return 1;
  return c == '>' || c == ')' || c == ']' || c == '}' ? -1 : 0;
}

}  // namespace

std::optional<DemangledKernel> demangle_kernel(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return std::nullopt;  // The demangler would read "f" as the type float.
  const std::string whole = os::demangle(symbol);
  std::string_view text = whole;
  if (text.starts_with("void ")) text.remove_prefix(5);
  const std::size_t open = opening_of_last(text);
  if (!text.ends_with(')') || open == std::string_view::npos) return std::nullopt;
  return DemangledKernel{std::string(text.substr(0, open)),
                         split_list(text.substr(open + 1, text.size() - open - 2))};
}

std::string symbol_key(const std::string& symbol) {
  const std::string text = symbol.find("_GLOBAL__N_") == std::string::npos ? "" : os::demangle(symbol);
  return text.empty() ? symbol : text;
}

std::string integer_spelling(std::size_t size, bool is_signed) {
  const std::string sign = is_signed ? "" : "unsigned ";
  switch (size) {
    case 1: return is_signed ? "signed char" : "unsigned char";
    case 2: return sign + "short";
    case 4: return sign + "int";
    case 8: return sign + "long";
    case 16: return sign + "__int128";
    default: return {};
  }
}

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

std::size_t opening_of_last(std::string_view text) {
  const std::size_t kind = text.empty() ? std::string_view::npos : std::string_view(">)]").find(text.back());
  if (kind == std::string_view::npos) return kind;
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    if (text[i] == text.back()) ++depth;
    if (text[i] == "<(["[kind] && --depth == 0) return i;
  }
  return std::string_view::npos;
}

std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> items;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    depth += depth_change(list[i]);
    if (depth != 0 || list[i] != ',') continue;
    items.emplace_back(trimmed(list.substr(start, i - start)));
    start = i + 1;
  }
  if (start < list.size()) items.emplace_back(trimmed(list.substr(start)));
  return items;
}

NameParts::NameParts(std::string_view name) {
  if (const std::size_t open = opening_of_last(name); name.ends_with('>') && open != std::string_view::npos) {
    arguments = split_list(name.substr(open + 1, name.size() - open - 2));
    name = name.substr(0, open);
  }
  const std::size_t colons = name.rfind("::");
  scope = name.substr(0, colons == std::string_view::npos ? 0 : colons + 2);
  base = name.substr(scope.size());
}

std::optional<unsigned long long> leading_number(std::string_view text) {
  unsigned long long number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

}  // namespace cuspid::detail
