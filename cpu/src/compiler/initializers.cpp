#include "compiler/initializers.hpp"

#include <array>

namespace cuspid::cpu {
namespace {

class InitializerFinder {
 public:
  InitializerFinder(std::string_view text, const std::vector<std::string_view>& tokens)
      : text_(text), tokens_(tokens), partners_(bracket_partners(tokens)) {}

  CodeRanges run() {
    for (std::size_t i = 0; i < tokens_.size(); ++i) i = visit(i);
    return std::move(found_);
  }

 private:
  /// What the declaration under way has had so far.
  struct Head {
    bool opens_scope = false, is_library = false, is_function = false, is_real = false, needs_no_help = false;
  };

  [[nodiscard]] std::string_view at(std::size_t i) const { return i < tokens_.size() ? tokens_[i] : ""; }
  [[nodiscard]] std::size_t past_brackets(std::size_t i) const { return std::max(i, partners_[i]); }

  /// The first `mark` outside brackets, or else the end of the statement or of its brackets.
  [[nodiscard]] std::size_t find(std::size_t i, std::string_view mark) const {
    while (!is_any(at(i), {"", ";", ")", "}", mark})) i = past_brackets(i) + 1;
    return i;
  }

  /// Users have namespaces of the same names.
  [[nodiscard]] bool is_from_cccl(std::string_view token) const {
    std::string_view marker = text_.substr(text_.rfind("\n# ", token.data() - text_.data()) + 1);
    marker = marker.substr(0, marker.find('\n'));
    return std::ranges::any_of(
        std::array{"/cuda/std/", "/cuda/__", "/cub/", "/thrust/"},
        [&](const char* folder) { return marker.find(folder) != std::string_view::npos; });
  }

  /// Returns the last token that it has dealt with.
  std::size_t visit(std::size_t i) {
    const std::string_view token = at(i);
    if (token == "{") return visit_brace(i);
    if (token == "(") return visit_parentheses(i);
    if (token == "[") return find(i, "]") - 1;
    if (token == "<" && is_word(at(i - 1)) && at(i - 1) != "operator")
      return closing_angle(tokens_, partners_, i);
    if (is_lone_equals_sign(tokens_, i)) return visit_values(i + 1, find(i, ";"));
    if (is_any(token, {";", "}"})) head_ = {};
    head_.opens_scope |= (is_class_key(token) && at(i - 1) != "enum") || token == "namespace" ||
                         (token.starts_with('"') && at(i - 1) == "extern" && at(i + 1) == "{");
    head_.is_library |= at(i - 1) == "namespace" && is_library_namespace(token) && is_from_cccl(token);
    head_.is_library |= token.starts_with("__cuspid_name");
    head_.is_function |= token == "operator";
    head_.is_real |= is_any(token, {"float", "double"});
    // In a constant expression, a value that does not fit is an error.
    head_.needs_no_help |= is_any(token, {"constexpr", "enum", "typedef", "using", "namespace", "concept"});
    return i;
  }

  std::size_t visit_parentheses(std::size_t open) {
    const std::size_t close = past_brackets(open);
    if (is_any(at(open - 1), {"__attribute__", "alignas", "decltype", "static_assert"})) return close;
    if (!head_.is_function && may_hold_initial_value(tokens_, open, close))
      return visit_values(open, find(open, ";"));
    head_.is_function = true;
    head_.is_real = head_.needs_no_help = false;
    for (std::size_t i = open + 1; i < close; i = past_brackets(i) + 1) {
      if (is_lone_equals_sign(tokens_, i)) return visit_values(i + 1, close) + 1;
    }
    return close;
  }

  std::size_t visit_brace(std::size_t open) {
    const std::size_t close = past_brackets(open);
    if (head_.opens_scope && !head_.is_function && !head_.is_library && !is_list_of_named_class(open)) {
      head_ = {};
      return open;
    }
    if (!head_.is_function && !head_.is_library) return visit_values(open, find(open, ";"));
    if (!head_.is_library) found_.function_bodies.push_back({open, close + 1});
    // After the braces of a member, a constructor goes on.
    head_ = {.is_function = is_any(at(close + 1), {",", "{"})};
    return close;
  }

  /// As in `struct Pair pair{1, 2}`.
  [[nodiscard]] bool is_list_of_named_class(std::size_t open) const {
    return at(open - 1) == "]"
               ? at(open - 2) != "]"
               : is_class_key(at(open - 3)) && is_word(at(open - 2)) && at(open - 1) != "final";
  }

  /// They may have further declarators between them.
  std::size_t visit_values(std::size_t first, std::size_t end) {
    bool may_convert = false;
    for (std::size_t i = first; i < end; ++i) {
      may_convert |= is_word(at(i)) && at(i - 1) != "."
                         ? !is_any(at(i), {"nullptr", "true", "false", "default", "delete"})
                         : !head_.is_real && is_real_literal(i);
    }
    if (may_convert && !head_.needs_no_help && !head_.is_library) found_.initializers.push_back({first, end});
    return std::max(first, end) - 1;
  }

  /// The tokens of `1.5` are `1`, `.` and `5`. The type of `1_km` is not known.
  [[nodiscard]] bool is_real_literal(std::size_t i) const {
    if (!is_number(at(i))) return false;
    return at(i - 1) == "." || at(i + 1) == "." ||
           at(i).find_first_of(is_any(at(i).substr(0, 2), {"0x", "0X"}) ? "pP_" : "eE_") !=
               std::string_view::npos;
  }

  std::string_view text_;
  const std::vector<std::string_view>& tokens_;
  std::vector<std::size_t> partners_;
  Head head_;
  CodeRanges found_;
};

}  // namespace

bool may_hold_initial_value(const std::vector<std::string_view>& tokens, std::size_t open,
                            std::size_t close) {
  if (close <= open + 1 || close + 1 >= tokens.size() || !is_any(tokens[close + 1], {";", ","})) return false;
  const std::string_view first = tokens[open + 1], second = tokens[open + 2];
  if (is_any(first, {"int", "char", "long", "unsigned", "size_t", "bool", "float", "double", "void"}))
    return is_any(second, {"(", "{"});
  return !is_word(first) || !is_word(second) || is_any(first, {"typename", "sizeof"});
}

CodeRanges find_initializers(std::string_view text, const std::vector<std::string_view>& tokens) {
  return InitializerFinder(text, tokens).run();
}

}  // namespace cuspid::cpu
