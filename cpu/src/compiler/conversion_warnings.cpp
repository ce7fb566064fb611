#include "compiler/conversion_warnings.hpp"

#include <algorithm>

namespace cuspid::cpu {
namespace {

bool has(std::string_view text, std::string_view words) { return text.find(words) != std::string_view::npos; }

/// That is the plain type in `'byte' {aka 'unsigned char'}`.
std::string_view last_quoted(std::string_view text) {
  text = text.substr(0, text.rfind('\''));
  return text.substr(text.rfind('\'') + 1);
}

bool is_real(std::string_view type) { return type.ends_with("float") || type.ends_with("double"); }

}  // namespace

std::vector<ConversionWarning> conversion_warnings(std::string_view diagnostics) {
  std::vector<ConversionWarning> warnings;
  for (std::string_view line; !diagnostics.empty(); diagnostics.remove_prefix(line.size())) {
    line = diagnostics.substr(0, std::min(diagnostics.find('\n'), diagnostics.size() - 1) + 1);
    const std::size_t start = line.rfind(": warning: ");
    if (start == std::string_view::npos) continue;
    const std::string_view message = line.substr(start), types = message.substr(0, message.find(" change"));
    const std::size_t middle = types.find(" to '");
    if (middle == std::string_view::npos || !is_real(last_quoted(types.substr(0, middle)))) continue;
    const std::string_view type = last_quoted(types);
    const bool is_integer = has(type, "char") || has(type, "short") || has(type, "int") || has(type, "long");
    const bool is_misfit = has(message, "overflow in") || has(message, "out of range");
    const bool folds_alike = has(message, "overflow in") && !has(message, "NaN") && !has(type, "unsigned") &&
                             !has(type, "char") && !has(type, "short");
    if (is_integer && !is_real(type) && (is_misfit || !has(message, " changes ")))
      warnings.push_back({line.substr(0, start), type, is_misfit, folds_alike});
  }
  return warnings;
}

}  // namespace cuspid::cpu
