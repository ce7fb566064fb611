#include "compiler/implicit_casts.hpp"

#include <charconv>

#include "compiler/conversion_warnings.hpp"

namespace cuspid::cpu {
namespace {

/// The line after such a file's name is the place of an operand.
constexpr std::string_view in_initializer = "<initializer>", in_function = "<function>";

/// An operand is an argument, an index, an element of a list, or all that follows `=` or `return`.
class OperandRewriter {
 public:
  OperandRewriter(const std::vector<std::string_view>& tokens, const ImplicitCasts& how,
                  Replacements& replacements)
      : tokens_(tokens), how_(how), replacements_(replacements), partners_(bracket_partners(tokens)) {}

  void rewrite(TokenRange range, bool is_function) {
    std::vector<Level> levels{{range.first, is_function}};
    std::size_t template_end = 0;
    for (std::size_t i = range.first; i < range.end; ++i) {
      if (is_any(at(i), {")", "}", "]"}) && levels.size() > 1) levels.pop_back();
      Level& level = levels.back();
      if (level.operand == i) rewrite_operand(i, level);
      if (how_.marks_places && may_begin_line(i)) {
        text_at(i).insert(0, text_of("\n# ", level.operand, " \"",
                                     level.is_function ? in_function : in_initializer, "\"\n"));
      }
      if (at(i) == "<" && is_word(at(i - 1)) && i > template_end) template_end = end_of_template(i);
      if (is_any(at(i), {";", "return"}) || (at(i) == "," && i > template_end) ||
          is_lone_equals_sign(tokens_, i))
        level.operand = i + 1;
      if (is_any(at(i), {"(", "{", "["})) {
        const bool follows_name = is_word(at(i - 1)) || is_any(at(i - 1), {">", ")"});
        levels.push_back({i + 1, level.is_function || is_block(i), follows_name});
      }
    }
    if (how_.marks_places) text_at(range.end - 1) += "\n# 1 \"<source>\"\n";
  }

 private:
  /// Of brackets.
  struct Level {
    std::size_t operand;
    bool is_function, has_arguments = false;
  };

  [[nodiscard]] std::string_view at(std::size_t i) const { return i < tokens_.size() ? tokens_[i] : ""; }
  std::string& text_at(std::size_t i) { return replacements_.try_emplace(i, at(i)).first->second; }

  void rewrite_operand(std::size_t first, const Level& level) {
    const auto named = how_.operands.find(first);
    if (named == how_.operands.end() || named->second == ImplicitCasts::Need::none) return;
    // GCC names the list for a temporary in it.
    while (at(first) == "{" && partners_[first] > first) ++first;
    // A callee's copy constructor would compete for an argument that converts to classes.
    text_at(first).insert(0, named->second == ImplicitCasts::Need::out_of_reach
                                 ? " (::__cuspid::needs_a_cast()) = "
                             : level.has_arguments ? " ::__cuspid::Implicit<false>{} = "
                                                   : " ::__cuspid::Implicit<true>{} = ");
  }

  /// Some tokens are only parts of a number or of an operator.
  [[nodiscard]] bool may_begin_line(std::size_t i) const {
    const auto stands_alone = [&](std::size_t k) {
      return is_any(at(k), {"(", ")", "{", "}", "[", "]", ",", ";"}) || is_lone_equals_sign(tokens_, k);
    };
    return !touches_previous(tokens_, i) || stands_alone(i) || stands_alone(i - 1);
  }

  /// Or else `open`, as for `a < b, c > d`.
  [[nodiscard]] std::size_t end_of_template(std::size_t open) const {
    const std::size_t close = closing_angle(tokens_, partners_, open);
    return is_any(at(close + 1), {":", "(", "{", ",", ";", ")", "}"}) ? close : open;
  }

  /// Such as the body of a lambda.
  [[nodiscard]] bool is_block(std::size_t open) const {
    for (std::size_t i = open + 1; i < partners_[open]; i = std::max(i, partners_[i]) + 1) {
      if (is_any(at(i), {";", "if", "for", "while", "switch"})) return true;
    }
    return false;
  }

  const std::vector<std::string_view>& tokens_;
  const ImplicitCasts& how_;
  Replacements& replacements_;
  std::vector<std::size_t> partners_;
};

}  // namespace

bool ImplicitCasts::add_operands(std::string_view diagnostics) {
  const std::map<std::size_t, Need> rewritten = operands;
  for (const auto& [place, type, is_misfit, folds_alike] : conversion_warnings(diagnostics)) {
    const bool is_inside = place.starts_with(in_function), is_checked = is_inside || is_for_clang;
    if (is_inside ? !enters_functions : !place.starts_with(in_initializer)) continue;
    std::size_t first = 0;
    std::from_chars(place.data() + place.find(':') + 1, place.data() + place.size(), first);
    const bool is_again = rewritten.contains(first);
    if (!is_checked && !folds_alike) {
      operands[first] = is_again ? Need::out_of_reach : Need::essential;
    } else if (is_misfit && takes_optional && operands[first] <= Need::optional) {
      operands[first] = is_again ? Need::none : Need::optional;
    }
  }
  return operands != rewritten;
}

bool ImplicitCasts::drop_optional() {
  takes_optional = false;
  return std::erase_if(operands, [](const auto& operand) { return operand.second == Need::optional; }) > 0;
}

void rewrite_implicit_casts(const std::vector<std::string_view>& tokens, const CodeRanges& code,
                            const ImplicitCasts& how, Replacements& replacements) {
  if (how.operands.empty() && !how.marks_places) return;
  OperandRewriter rewriter(tokens, how, replacements);
  for (const TokenRange range : code.initializers) rewriter.rewrite(range, false);
  if (!how.enters_functions) return;
  for (const TokenRange range : code.function_bodies) rewriter.rewrite(range, true);
}

}  // namespace cuspid::cpu
