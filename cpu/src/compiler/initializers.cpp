#include "compiler/initializers.hpp"

#include <cstdint>
#include <set>

namespace cuspid::cpu {
namespace {

class InitializerFinder {
 public:
  InitializerFinder(const std::vector<std::string_view>& tokens, bool enters_functions)
      : tokens_(tokens), partners_(bracket_partners(tokens)), enters_functions_(enters_functions) {}

  std::vector<Initializer> run() {
    for (std::size_t i = 0; i < tokens_.size(); ++i) i = visit(i);
    return std::move(found_);
  }

 private:
  enum class Scope : std::uint8_t { global, member, function };

  /// What the statement under way has had so far.
  struct Head {
    std::optional<Scope> opens;
    bool is_library = false, is_function = false, is_constant = false, is_static = false;
    bool is_real = false, is_no_integer = false, needs_no_help = false;
  };

  [[nodiscard]] std::string_view at(std::size_t i) const { return i < tokens_.size() ? tokens_[i] : ""; }
  [[nodiscard]] std::size_t past_brackets(std::size_t i) const { return std::max(i, partners_[i]); }

  /// Returns the last token that it has dealt with.
  std::size_t visit(std::size_t i) {
    const std::string_view token = at(i);
    if (token == "{") return visit_brace(i);
    if (token == "}" && scopes_.size() > 1) scopes_.pop_back();
    if (is_any(token, {";", "}"})) head_ = {};
    if (token == "<" && at(i - 1) == "template") return closing_angle(i);
    if (token == "(" && scopes_.back() != Scope::function) return visit_parentheses(i);
    if (token == "=" && !head_.is_function && follows_declarator(i))
      return visit_value(i, end_of_list(i + 1, ","));
    if (is_class_key(token)) head_.opens = Scope::member;
    if (token == "namespace" || (token.starts_with('"') && at(i - 1) == "extern" && at(i + 1) == "{"))
      head_.opens = Scope::global;
    head_.is_library |= at(i - 1) == "namespace" && is_library_namespace(token);
    head_.is_function |= token == "operator";
    head_.is_constant |= is_any(token, {"const", "constexpr"});
    head_.is_static |= token == "static";
    head_.is_real |= is_any(token, {"float", "double"});
    head_.is_no_integer |= is_any(token, {"float", "double", "bool", "auto", "*", "&", "["});
    // In a constant expression, a value that does not fit is an error.
    head_.needs_no_help |= is_any(token, {"constexpr", "enum", "typedef", "using", "namespace", "concept"});
    return i;
  }

  [[nodiscard]] bool follows_declarator(std::size_t sign) const {
    if (at(sign + 1) == "=" || is_any(at(sign - 1), {"=", "!", "<", ">"})) return false;
    if (scopes_.back() != Scope::function) return true;
    const bool follows_type = is_word(at(sign - 2)) ? !is_any(at(sign - 2), {"else", "do", "return"})
                                                    : at(sign - 2) == ">" && at(sign - 3) != "-";
    return at(sign + 1) == "{" || (is_word(at(sign - 1)) && follows_type);
  }

  std::size_t visit_parentheses(std::size_t open) {
    const std::size_t close = past_brackets(open);
    if (is_any(at(open - 1), {"__attribute__", "alignas", "decltype", "static_assert"})) return close;
    head_.is_function = true;
    std::size_t first = open;
    while (first < close && at(first) != "=") ++first;
    if (first < close) found_.push_back({first + 1, close, std::nullopt});
    return close;
  }

  std::size_t visit_brace(std::size_t open) {
    const bool is_list = !head_.is_function && !head_.opens &&
                         (is_word(at(open - 1)) || at(open - 1) == "]") &&
                         end_of_list(open + 1, "}") == partners_[open];
    if (is_list) return visit_value(open - 1, past_brackets(open) + 1);
    const Scope scope = head_.is_function || !head_.opens ? Scope::function : *head_.opens;
    const bool is_skipped = head_.is_library || (scope == Scope::function && !enters_functions_);
    // After the braces of a member, a constructor goes on.
    head_ = {.is_function = is_skipped && is_any(at(past_brackets(open) + 1), {",", "{"})};
    if (is_skipped) return past_brackets(open);
    scopes_.push_back(scope);
    return open;
  }

  /// For the value that lies between `before` and `end`.
  std::size_t visit_value(std::size_t before, std::size_t end) {
    const bool is_list = at(before + 1) == "{", has_sign = at(before) == "=";
    const std::size_t name = has_sign ? before - 1 : before;
    bool has_name = false, has_real = false;
    for (std::size_t i = before + 1; i < end; ++i) {
      has_name |= is_word(at(i));
      has_real |= is_real_literal(i) || real_constants_.contains(at(i));
    }
    if (head_.is_real && head_.is_constant) real_constants_.insert(at(name));
    const bool is_member = scopes_.back() == Scope::member && !head_.is_static;
    if (head_.needs_no_help || !(has_real || (is_member && has_name))) return end - 1;
    const bool is_single = !is_list && is_word(at(name)) && !head_.is_no_integer;
    found_.push_back({before + 1, end, is_single ? std::optional(name) : std::nullopt});
    return end - 1;
  }

  /// The tokens of `1.5` are `1`, `.` and `5`.
  [[nodiscard]] bool is_real_literal(std::size_t i) const {
    if (at(i).starts_with("__builtin_nan") || at(i).starts_with("__builtin_inf")) return true;
    if (!is_number(at(i))) return false;
    return at(i - 1) == "." || at(i + 1) == "." ||
           at(i).find_first_of(is_any(at(i).substr(0, 2), {"0x", "0X"}) ? "pP" : "eE") !=
               std::string_view::npos;
  }

  /// The first `mark` outside brackets, or else the end of the statement or of its brackets. To end at the
  /// comma of a template makes the compiler refuse the value, whereas to pass that of a declaration might
  /// not.
  [[nodiscard]] std::size_t end_of_list(std::size_t i, std::string_view mark) const {
    while (!is_any(at(i), {"", ";", ")", "}", mark})) i = past_brackets(i) + 1;
    return i;
  }

  [[nodiscard]] std::size_t closing_angle(std::size_t i) const {
    for (int angles = 1; angles > 0 && !is_any(at(i), {"", ";"}); angles += at(i) == "<"   ? 1
                                                                            : at(i) == ">" ? -1
                                                                                           : 0)
      i = past_brackets(i) + 1;
    return i;
  }

  const std::vector<std::string_view>& tokens_;
  std::vector<std::size_t> partners_;
  bool enters_functions_;
  std::vector<Scope> scopes_{Scope::global};
  Head head_;
  std::set<std::string_view> real_constants_;
  std::vector<Initializer> found_;
};

}  // namespace

std::vector<Initializer> unchecked_initializers(const std::vector<std::string_view>& tokens,
                                                bool enters_functions) {
  return InitializerFinder(tokens, enters_functions).run();
}

}  // namespace cuspid::cpu
