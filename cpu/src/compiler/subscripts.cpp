#include "compiler/subscripts.hpp"

#include <cuspid_abi.h>

#include <utility>

namespace cuspid::cpu {
namespace {

class SubscriptFinder {
 public:
  SubscriptFinder(const std::vector<std::string_view>& tokens, std::size_t parameters) : tokens_(tokens) {
    unsigned position = 0;
    bool is_pointer = false;
    int depth = 1;
    for (std::size_t i = parameters + 1; depth > 0 && i < tokens.size(); ++i) {
      if (depth == 1 && is_any(at(i), {",", ")", "="})) {
        if (std::exchange(is_pointer, false) && is_word(at(i - 1)) &&
            position < __cuspid::parameters_with_ranges)
          pointers_[at(i - 1)] = position;
        if (at(i) == ",") ++position;
      }
      is_pointer |= depth == 1 && at(i) == "*";
      depth += is_any(at(i), {"(", "<"}) ? 1 : is_any(at(i), {")", ">"}) ? -1 : 0;
    }
  }

  Replacements run(std::size_t body) {
    Replacements replacements;
    std::vector<std::size_t> open{body};
    for (std::size_t i = body + 1; !open.empty() && i < tokens_.size(); ++i) {
      if (is_any(at(i), {"(", "[", "{"})) open.push_back(i);
      if (!is_any(at(i), {")", "]", "}"})) continue;
      const std::size_t first = open.back(), name = first - 1;
      open.pop_back();
      const auto pointer = pointers_.find(at(name));
      if (at(first) != "[" || at(i) != "]" || pointer == pointers_.end() ||
          is_any(at(first + 1), {"[", "]"}) || may_declare(name, at(open.back()) == "{") ||
          only_takes_address(name))
        continue;
      replacements[first] = text_of("[::__cuspid::subscript(", at(name), ", ", pointer->second, ")((");
      replacements[i] = "))]";
    }
    return replacements;
  }

 private:
  [[nodiscard]] std::string_view at(std::size_t i) const { return i < tokens_.size() ? tokens_[i] : ""; }
  [[nodiscard]] bool is_name(std::size_t i) const {
    return is_word(at(i)) && !is_any(at(i), {"return", "else", "do", "and", "or", "not"});
  }

  /// Or name a member.
  [[nodiscard]] bool may_declare(std::size_t name, bool is_in_statement) const {
    std::size_t i = name - 1;
    if (is_name(i) || is_any(at(i), {".", ">"}) || (at(i) == ":" && at(i - 1) == ":")) return true;
    if (!is_in_statement) return false;
    if (at(i) == ",") return true;
    while (at(i) == "*") --i;
    if (!is_name(i) && at(i) != ">") return false;
    while (is_name(i) || is_any(at(i), {"*", ":", "<", ">"})) --i;
    return is_any(at(i), {";", "{", "}", ","});
  }

  /// `&x[n]` is the end of one array, and may be the start of the next.
  [[nodiscard]] bool only_takes_address(std::size_t name) const {
    std::size_t i = name - 1;
    while (at(i) == "(") --i;
    if (at(i) != "&" || at(i - 1) == "&") return false;
    return at(i - 1) != "(" || !(at(i - 2).starts_with("atomic") || at(i - 2) == "__ldg");
  }

  const std::vector<std::string_view>& tokens_;
  std::map<std::string_view, unsigned> pointers_;
};

}  // namespace

Replacements rewrite_subscripts(const std::vector<std::string_view>& tokens, std::size_t parameters,
                                std::size_t body) {
  return SubscriptFinder(tokens, parameters).run(body);
}

}  // namespace cuspid::cpu
