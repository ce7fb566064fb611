#include "compile/mangled_name.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string_view>

namespace cuspid::detail {
namespace {

struct NamedType {
  std::string_view name;
  ParameterKind kind;
  std::uint32_t size;
};

constexpr NamedType named_types[] = {
    {"bool", ParameterKind::boolean, 1},
    {"char", ParameterKind::integer, 1},  // Its signedness depends on the host.
    {"signed char", ParameterKind::signed_integer, 1},
    {"unsigned char", ParameterKind::unsigned_integer, 1},
    {"short", ParameterKind::signed_integer, 2},
    {"unsigned short", ParameterKind::unsigned_integer, 2},
    {"int", ParameterKind::signed_integer, 4},
    {"unsigned int", ParameterKind::unsigned_integer, 4},
    {"long", ParameterKind::signed_integer, 8},
    {"unsigned long", ParameterKind::unsigned_integer, 8},
    {"long long", ParameterKind::signed_integer, 8},
    {"unsigned long long", ParameterKind::unsigned_integer, 8},
    {"__half", ParameterKind::floating, 2},
    {"__nv_bfloat16", ParameterKind::bfloat16, 2},
    {"float", ParameterKind::floating, 4},
    {"double", ParameterKind::floating, 8},
};

Parameter describe_type(std::string_view type) {
  // Top-level qualifiers reach a mangled name through template arguments.
  for (const std::string_view qualifier : {" restrict", " volatile", " const"}) {
    if (type.ends_with(qualifier)) type.remove_suffix(qualifier.size());
  }
  Parameter parameter{.type = std::string(type)};
  if (type.ends_with('*')) return {0, 8, ParameterKind::pointer, parameter.type};
  for (const NamedType& named : named_types) {
    if (named.name == type) return {0, named.size, named.kind, parameter.type};
  }
  return parameter;
}

/// Where the parenthesis that ends `text` opens.
std::size_t start_of_last_list(std::string_view text) {
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    if (text[i] == ')') ++depth;
    if (text[i] == '(' && --depth == 0) return i;
  }
  return std::string_view::npos;
}

std::vector<Parameter> split_types(std::string_view list) {
  std::vector<Parameter> parameters;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (std::string_view("<([{").find(list[i]) != std::string_view::npos) ++depth;
    if (std::string_view(">)]}").find(list[i]) != std::string_view::npos) --depth;
    if (depth == 0 && list.substr(i).starts_with(", ")) {
      parameters.push_back(describe_type(list.substr(start, i - start)));
      start = i + 2;
    }
  }
  if (start < list.size()) parameters.push_back(describe_type(list.substr(start)));
  return parameters;
}

}  // namespace

std::optional<DemangledKernel> demangle_kernel(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return std::nullopt;  // The demangler would read "f" as the type float.
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  std::string_view text = demangled ? demangled.get() : "";
  if (text.starts_with("void ")) text.remove_prefix(5);
  const std::size_t open = start_of_last_list(text);
  if (!text.ends_with(')') || open == std::string_view::npos) return std::nullopt;
  return DemangledKernel{std::string(text.substr(0, open)),
                         split_types(text.substr(open + 1, text.size() - open - 2))};
}

}  // namespace cuspid::detail
