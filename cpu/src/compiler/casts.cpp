#include "compiler/casts.hpp"

#include <charconv>

namespace cuspid::cpu {
namespace {

constexpr std::string_view place_prefix = "<cast ";

bool is_integer_keyword(std::string_view name) {
  return is_any(
      name, {"char", "short", "int", "long", "signed", "unsigned", "__int128", "__int128_t", "__uint128_t"});
}

bool is_other_keyword(std::string_view name) { return is_any(name, {"float", "double", "bool", "void"}); }

/// All that a typedef, an alias, an enum or a template's head may declare, in any scope, and a few more.
std::set<std::string_view> type_names(const std::vector<std::string_view>& tokens) {
  std::set<std::string_view> names{"decltype", "__typeof__"};
  bool is_typedef = false;
  std::size_t angles = 0;  // Within the head of a template.
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    const std::string_view before = tokens[i - 1], name = tokens[i], after = tokens[i + 1];
    is_typedef = name != ";" && (is_typedef || before == "typedef");
    if (name == "<" && (angles > 0 || before == "template")) ++angles;
    if (name == ">" && angles > 0) --angles;
    if (name == ";") angles = 0;
    if ((is_typedef && is_any(after, {";", ",", "__attribute__"})) ||
        (angles > 0 && is_any(after, {",", ">", "="}) && !is_integer_keyword(before)) ||
        (before == "using" && is_any(after, {"=", "[", "__attribute__"})) || before == "enum" ||
        (i > 1 && tokens[i - 2] == "enum"))
      names.insert(name);
  }
  std::erase_if(names, [](std::string_view name) {
    return !is_word(name) || is_other_keyword(name) || name == "__attribute__";
  });
  return names;
}

class CastFinder {
 public:
  CastFinder(std::string_view text, const std::vector<std::string_view>& tokens, const CastRewriting& how,
             std::size_t first_place = 0)
      : tokens_(tokens),
        how_(how),
        first_place_(first_place),
        type_names_(type_names(every_token(text))),
        partners_(bracket_partners(tokens)) {}

  Replacements run(const std::vector<TokenRange>& initializers) {
    std::size_t next = 0;
    for (const TokenRange initializer : initializers) {
      if (how_.care != CastCare::initializers)
        rewrite_between(next, initializer.first, how_.care == CastCare::unfolded);
      rewrite_between(initializer.first, next = initializer.end, true);
    }
    if (how_.care != CastCare::initializers)
      rewrite_between(next, tokens_.size(), how_.care == CastCare::unfolded);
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

  void rewrite_between(std::size_t begin, std::size_t end, bool unfolds) {
    const auto inner_cast = [&](const std::string& type, const char* before, std::string_view after) {
      // With the first cast, `R(A)` cannot remain the type of a function.
      const std::string inner = unfolds ? "::__cuspid::Unfolded<" + type + '>' : type;
      return text_of('(', unfolds ? inner : "::__cuspid::Held<" + type + '>', ')', before, inner, after);
    };
    for (std::size_t open = begin; open < std::min(end, tokens_.size()); ++open) {
      const std::size_t close = partners_[open];
      if (close <= open + 1 || how_.look_alikes.contains(first_place_ + open)) continue;
      if (at(open) == "(" && is_cast_in_parentheses(open, close, unfolds)) {
        text_at(close) += inner_cast(spell(open + 1, close), "(", ")");
        // GCC blames the `f` of `f<T>(x) + y`.
        mark(open, at(open - 1) == ">" ? std::min(name_that_ends(open - 1), close) : close, close);
      } else if (const std::size_t first = start_of_cast_before(open);
                 first != open && needs_rewriting(first, close, unfolds)) {
        text_at(open) =
            '(' + (at(first) == "static_cast" ? inner_cast(spell(first + 2, open - 1), "static_cast<", ">(")
                                              : inner_cast(spell(first, open), "", at(open)));
        text_at(close) += ')';
        mark(open, first, how_.is_for_clang ? close : open);  // In `R(A)`, Clang blames the `A`.
      }
    }
  }

  std::string& text_at(std::size_t i) { return replacements_.try_emplace(i, at(i)).first->second; }

  void mark(std::size_t place, std::size_t first, std::size_t last) {
    if (!how_.marks_places) return;
    text_at(first).insert(0, text_of("\n# 1 \"", place_prefix, first_place_ + place, ">\"\n"));
    text_at(last) += "\n# 1 \"<source>\"\n";
  }

  [[nodiscard]] bool may_be_integer(std::size_t i) const {
    return is_integer_keyword(at(i)) || type_names_.contains(at(i));
  }

  /// Passes over the arguments of a template or of `decltype`.
  [[nodiscard]] std::size_t name_that_ends(std::size_t last) const {
    if (at(last) == ")" && is_any(at(partners_[last] - 1), {"decltype", "__typeof__"}))
      return partners_[last] - 1;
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
  [[nodiscard]] bool is_cast_in_parentheses(std::size_t open, std::size_t close, bool unfolds) const {
    const std::size_t name = name_that_ends(close - 1);
    if (is_name(open - 1) || at(open - 1) == "." || !is_word(at(name)) || is_other_keyword(at(name)))
      return false;
    std::size_t first = start_of_name(name);
    while (is_integer_keyword(at(first - 1)) || is_any(at(first - 1), {"const", "typename"})) --first;
    if (first != open + 1) return false;
    const std::string_view next = at(close + 1);
    if (is_any(next, {"(", "+", "-", "*"})) return may_be_integer(name) && at(close + 2) != ">";
    if (next == "." || is_number(next)) return unfolds && may_be_integer(name);
    // Only a type can stand before a word, but for the end of a `requires` clause.
    if (!may_be_integer(name) && is_any(at(open - 1), {"&", "|"}) && at(open - 2) == at(open - 1))
      return false;
    return (is_word(next) || (next == ":" && at(close + 2) == ":" && may_be_integer(name))) &&
           !is_any(next, {"const", "volatile", "noexcept",      "throw",        "override",
                          "final", "mutable",  "constexpr",     "requires",     "try",
                          "asm",   "__asm__",  "__attribute__", "__restrict__", "and",
                          "or",    "xor",      "bitand",        "bitor",        "not_eq"});
  }

  /// Of `static_cast<T>(x)`, `T(x)` or `T{x}`, or else `open`.
  [[nodiscard]] std::size_t start_of_cast_before(std::size_t open) const {
    const std::size_t name = name_that_ends(open - 1);
    if (at(name) == "static_cast")
      return is_any(at(open - 2), {"*", "&"}) || is_other_keyword(at(open - 2)) ? open : name;
    if (!may_be_integer(name) || is_any(at(open - 1), {"decltype", "__typeof__"}) ||
        (at(open) == "{" && is_any(at(partners_[open] - 1), {";", "}"})))
      return open;
    const std::size_t first = start_of_name(name);
    const bool is_member = at(first - 1) == "." || (at(first - 1) == ">" && at(first - 2) == "-");
    const bool is_whole =
        !is_member && !is_name(first - 1) && (at(first) != ":" || !is_any(at(first - 1), {">", ")"}));
    // The others may declare a pointer, or a function.
    const bool has_operand = at(open + 1) != "&" && !is_any(at(partners_[open] + 1), {"(", "["});
    const bool is_base = at(open) == "{" && at(first - 1) == ":";
    return is_whole && has_operand && !is_base && !leads_to_body(open) ? first : open;
  }

  /// As the parameters of a function do, and the initialisers of a constructor.
  [[nodiscard]] bool leads_to_body(std::size_t open) const {
    std::size_t i = open;
    for (int steps = 0; steps < 256 && !is_any(at(i), {"", ";", ")", "}"}); ++steps) {
      const bool is_bracket = partners_[i] > i;
      i = std::max(i, partners_[i]) + 1;
      if (is_bracket && at(i) != ",") return at(i) == "{";
    }
    return false;
  }

  /// Only an operand of an operator needs to be held.
  [[nodiscard]] bool needs_rewriting(std::size_t first, std::size_t last, bool unfolds) const {
    const bool may_declare = is_any(at(first - 1), {";", "{", "}"}) && is_any(at(last + 1), {";", "="});
    if (at(first) == "static_cast" || (unfolds && !may_declare)) return true;
    while (at(first - 1) == "(") --first;
    while (at(last + 1) == ")") ++last;
    const auto is_operator = [](std::string_view mark) {
      return is_any(mark, {"+", "-", "*", "/", "%", "&", "|", "^", "!", "<", ">"});
    };
    return is_operator(at(first - 1)) || is_operator(at(last + 1)) ||
           (at(first - 1) == "=" && is_any(at(first - 2), {"=", "!", "<", ">"})) ||
           (at(last + 1) == "=" && at(last + 2) == "=");
  }

  const std::vector<std::string_view>& tokens_;
  const CastRewriting& how_;
  std::size_t first_place_;
  std::set<std::string_view> type_names_;
  std::vector<std::size_t> partners_;
  Replacements replacements_;
};

/// Each runs from that word to the end of its body or statement.
std::vector<TokenRange> constexpr_declarations(const std::vector<std::string_view>& tokens) {
  const std::vector<std::size_t> partners = bracket_partners(tokens);
  std::vector<TokenRange> ranges;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] != "constexpr") continue;
    const std::size_t first = i;
    while (i + 1 < tokens.size() && !is_any(tokens[i], {";", "}"})) i = std::max(i + 1, partners[i + 1]);
    ranges.push_back({first, i + 1});
  }
  return ranges;
}

}  // namespace

bool CastRewriting::add_look_alikes(std::string_view diagnostics) {
  const std::size_t known = look_alikes.size();
  for (auto at = diagnostics.find(place_prefix); at < diagnostics.size();
       at = diagnostics.find(place_prefix, at)) {
    at += place_prefix.size();
    std::size_t place = 0;
    std::from_chars(diagnostics.data() + at, diagnostics.data() + diagnostics.size(), place);
    look_alikes.insert(place);
  }
  return look_alikes.size() > known;
}

Replacements rewrite_casts(std::string_view text, const std::vector<std::string_view>& tokens,
                           const CodeRanges& code, const CastRewriting& how) {
  if (code.initializers.empty() && how.care == CastCare::initializers) return {};
  return CastFinder(text, tokens, how).run(code.initializers);
}

std::string with_library_casts(std::string_view text, CastRewriting how) {
  constexpr std::size_t past_users_places = std::size_t{1} << 40;
  const std::vector<std::string_view> tokens = host_library_tokens(text);
  how.care = CastCare::initializers;
  return with_replacements(
      text, tokens, CastFinder(text, tokens, how, past_users_places).run(constexpr_declarations(tokens)));
}

}  // namespace cuspid::cpu
