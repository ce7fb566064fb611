#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// C++ types and names as text, in the way that the demangler writes them.

namespace cuspid::detail {

struct DemangledKernel {
  std::string name;  ///< With template arguments.
  std::vector<std::string> types;
};

/// Empty if `symbol` is not the mangled name of a function.
std::optional<DemangledKernel> demangle_kernel(const std::string& symbol);

/// What identifies a kernel in any compile of its source. The symbol of one in an unnamed namespace varies.
std::string symbol_key(const std::string& symbol);

/// Such as "unsigned short"; empty if no integer has that size.
std::string integer_spelling(std::size_t size, bool is_signed);

std::string_view trimmed(std::string_view text);

/// Where the bracket that ends `text` opens, or npos.
std::size_t opening_of_last(std::string_view text);

/// The items between the commas that are in no brackets.
std::vector<std::string> split_list(std::string_view list);

/// "a::b::c<x, y>" taken apart.
struct NameParts {
  explicit NameParts(std::string_view name);

  std::string_view scope;  ///< "a::b::"
  std::string_view base;   ///< "c"
  std::vector<std::string> arguments;
};

/// The number that `text` starts with, as in "3ul".
std::optional<unsigned long long> leading_number(std::string_view text);

}  // namespace cuspid::detail
