#include "compiler/casts.hpp"

#include <ranges>
#include <set>

namespace cuspid::cpu {
namespace {

bool is_integer_keyword(std::string_view name) {
  return is_any(name, {"char", "short", "int", "long", "signed", "unsigned"});
}

bool is_standard_integer(std::string_view name) {
  return ((name.starts_with("int") || name.starts_with("uint")) && name.ends_with("_t")) ||
         is_any(name, {"size_t", "ptrdiff_t", "ushort", "uint", "ulong"});
}

class CastFinder {
 public:
  explicit CastFinder(const std::vector<std::string_view>& tokens)
      : tokens_(tokens), partners_(tokens.size()), is_parameter_(tokens.size()) {
    std::vector<std::size_t> open;
    std::string_view statement;  // Its keyword.
    std::size_t depth = 0;
    std::vector<std::pair<std::string_view, std::size_t>>
        parameters;  // Of open templates, with their depths.
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (at(i) == "(") open.push_back(i);
      if (at(i) == ")" && !open.empty()) {
        partners_[partners_[i] = open.back()] = i;
        open.pop_back();
      }
      if (is_any(at(i), {"typedef", "enum"})) statement = at(i);
      if (is_any(at(i), {";", "}"}) || (at(i) == "{" && statement == "typedef")) statement = "";
      depth += at(i) == "{" ? 1 : at(i) == "}" && depth > 0 ? -1 : 0;
      while (is_any(at(i), {";", "}"}) && !parameters.empty() && parameters.back().second >= depth)
        parameters.pop_back();
      if (!is_word(at(i)) || is_integer_keyword(at(i)) || at(i) == "decltype") continue;
      if (is_any(at(i - 1), {"class", "typename"}) && is_any(at(i + 1), {",", ">", "="})) {
        parameters.emplace_back(at(i), depth);
      } else if (is_member(i) || std::ranges::count(parameters | std::views::keys, at(i)) == 0) {
        note_declaration(i, statement);
      } else {
        is_parameter_[i] = true;  // Nothing within a template may take the name of its parameter.
      }
    }
  }

  Replacements run() {
    for (std::size_t open = 0; open < tokens_.size(); ++open) {
      const std::size_t close = partners_[open];
      if (close <= open + 1) continue;
      if (is_cast_in_parentheses(open, close)) {
        const std::string type = spell(open + 1, close);
        replacements_[close] = text_of(")(::__cuspid::Held<", type, ">)(", type, ')');
      } else if (const std::size_t first = start_of_cast_before(open);
                 first != open && is_operand(first, close)) {
        const std::string type = at(first) == "static_cast" ? spell(first + 2, open - 1) : spell(first, open);
        replacements_[open] = text_of("((::__cuspid::Held<", type, ">)", spell(first, open + 1));
        replacements_[close] = "))";
      }
    }
    return std::move(replacements_);
  }

 private:
  [[nodiscard]] std::string_view at(std::size_t i) const { return i < tokens_.size() ? tokens_[i] : ""; }
  [[nodiscard]] std::string spell(std::size_t begin, std::size_t end) const {
    return on_one_line(std::span(tokens_).subspan(begin, end - begin));
  }
  [[nodiscard]] bool is_name(std::size_t i) const {
    return is_word(at(i)) && !is_any(at(i), {"return", "else", "case"});
  }

  [[nodiscard]] bool is_member(std::size_t i) const {
    return at(i - 1) == "." || (at(i - 1) == ">" && at(i - 2) == "-") ||
           (at(i - 1) == ":" && at(i - 2) == ":");
  }

  void note_declaration(std::size_t i, std::string_view statement) {
    const std::string_view before = at(i - 1), after = at(i + 1);
    if ((before == "using" && after == "=") || (statement == "typedef" && after == ";")) {
      aliases_.insert(at(i));
      return;
    }
    const bool follows_type =
        is_name(i - 1) ? !is_any(before, {"const", "volatile", "operator", "new"})
                       : is_any(before, {">", "."}) || (is_any(before, {"*", "&"}) && after != "(");
    if (statement == "enum" ? before != ":"
                            : is_any(after, {"=", "]"}) || (before == "," && after == ";") ||
                                  (follows_type && is_any(after, {";", ",", ")", ">", "(", "[", "{", ":"})))
      other_names_.insert(at(i));
  }

  /// Whether it is surely a type, which may be an integer.
  [[nodiscard]] bool is_type(std::size_t i) const {
    if (i < tokens_.size() && is_parameter_[i]) return true;
    return (is_integer_keyword(at(i)) || is_standard_integer(at(i)) || aliases_.contains(at(i)) ||
            at(i) == "decltype" || (at(i).ends_with("_t") && at(i + 1) == "<")) &&
           !other_names_.contains(at(i));
  }

  /// Passes over the arguments of a template or of `decltype`.
  [[nodiscard]] std::size_t name_that_ends(std::size_t last) const {
    if (at(last) == ")" && at(partners_[last] - 1) == "decltype") return partners_[last] - 1;
    return at(last) == ">" ? opening_angle(last) - 1 : last;
  }

  /// Where the qualified name that ends at `last` begins.
  [[nodiscard]] std::size_t start_of_name(std::size_t last) const {
    while (at(last - 1) == ":" && at(last - 2) == ":") {
      const std::size_t scope = at(last - 3) == ">" ? opening_angle(last - 3) - 1 : last - 3;
      if (!is_name(scope) || at(scope) == "typename") return last - 2;
      last = scope;
    }
    return last;
  }

  /// Past the end if there is none nearby.
  [[nodiscard]] std::size_t opening_angle(std::size_t close) const {
    int depth = 0;
    for (std::size_t i = close; close - i < 64 && !is_any(at(i), {"", ";", "{", "}"}); --i) {
      depth += at(i) == ">" ? 1 : at(i) == "<" ? -1 : 0;
      if (depth == 0) return i;
    }
    return tokens_.size() + 1;
  }

  /// `(T) x`
  [[nodiscard]] bool is_cast_in_parentheses(std::size_t open, std::size_t close) const {
    const std::size_t name = name_that_ends(close - 1);
    if (is_name(open - 1) || at(open - 1) == "." || !is_word(at(name)) ||
        is_any(at(name), {"float", "double", "bool", "void"}))
      return false;
    std::size_t first = start_of_name(name);
    while (is_integer_keyword(at(first - 1)) || is_any(at(first - 1), {"const", "typename"})) --first;
    if (first != open + 1) return false;
    const std::string_view next = at(close + 1);
    if (is_any(next, {"(", "+", "-", "*"})) return is_type(name) && at(close + 2) != ">";
    // Only a type can stand before a word, but for the end of a `requires` clause.
    if (!is_type(name) && is_any(at(open - 1), {"&", "|"}) && at(open - 2) == at(open - 1)) return false;
    return (is_word(next) || (next == ":" && at(close + 2) == ":" && is_type(name))) &&
           !is_any(next, {"const", "volatile", "noexcept",      "throw",        "override",
                          "final", "mutable",  "constexpr",     "requires",     "try",
                          "asm",   "__asm__",  "__attribute__", "__restrict__", "and",
                          "or",    "xor",      "bitand",        "bitor",        "not_eq"});
  }

  /// Of `static_cast<T>(x)` or `T(x)`, or else `open`.
  [[nodiscard]] std::size_t start_of_cast_before(std::size_t open) const {
    const std::size_t name = name_that_ends(open - 1);
    if (at(name) == "static_cast")
      return is_any(at(open - 2), {"*", "&", "float", "double", "bool", "void"}) ? open : name;
    if (!is_type(name) || at(open - 1) == "decltype") return open;
    const std::size_t first = start_of_name(name);
    const bool is_whole = !is_name(first - 1) && (at(first) != ":" || !is_any(at(first - 1), {">", ")"}));
    // The others may declare a pointer, or a function.
    const bool has_operand = at(open + 1) != "&" && !is_any(at(partners_[open] + 1), {"(", "[", "{"});
    return is_whole && has_operand ? first : open;
  }

  /// Whether it may be one side of an operator. That also tells `T(x)` from a declaration or a type.
  [[nodiscard]] bool is_operand(std::size_t first, std::size_t last) const {
    if (at(first) == "static_cast") return true;
    while (at(first - 1) == "(") --first;
    while (at(last + 1) == ")") ++last;
    const std::string_view before = at(first - 1), after = at(last + 1);
    const auto is_operator = [](std::string_view mark) {
      return is_any(mark, {"+", "-", "*", "/", "%", "&", "|", "^", "!"});
    };
    std::size_t end = last + 1;  // Of what may be the type of a function.
    while (at(end) == "&") ++end;
    if (is_any(at(end), {"const", "volatile", "noexcept", "throw"}) || (at(end) == ";" && after == "&") ||
        (before == "<" && at(end) == "."))
      return false;
    if (is_any(before, {"<", ",", "="}) && is_any(at(end), {">", ","})) return false;
    return is_operator(before) || is_operator(after) || is_any(before, {"<", ">"}) ||
           is_any(after, {"<", ">"}) || (before == "=" && is_any(at(first - 2), {"=", "!", "<", ">"})) ||
           (after == "=" && at(last + 2) == "=");
  }

  const std::vector<std::string_view>& tokens_;
  std::vector<std::size_t> partners_;  // Of parentheses.
  std::vector<bool> is_parameter_;     // Of a template, for each token.
  std::set<std::string_view> aliases_, other_names_;
  Replacements replacements_;
};

}  // namespace

Replacements rewrite_casts(const std::vector<std::string_view>& tokens) { return CastFinder(tokens).run(); }

}  // namespace cuspid::cpu
