#include "compiler/shifts.hpp"

#include <set>

namespace cuspid::cpu {
namespace {

class ShiftFinder {
 public:
  explicit ShiftFinder(const std::vector<std::string_view>& tokens) : tokens_(tokens) {}

  Replacements run() {
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (is_any(at(i), {"(", "[", "{"})) {
        const bool is_library = levels_.back().is_library || levels_.back().names_library;
        if (at(i) == "{") levels_.back().names_library = false;
        levels_.push_back({.is_library = is_library, .is_braced = at(i) == "{"});
      } else if (is_any(at(i), {")", "]", "}"}) && levels_.size() > 1) {
        levels_.pop_back();
      } else if (at(i) == ";") {
        levels_.back() = {.is_library = levels_.back().is_library, .is_braced = levels_.back().is_braced};
      } else if (at(i) == ",") {
        levels_.back().prints = false;
      } else if (at(i) == ":") {
        note_bit_field(i - 1);
      } else if (at(i) == "<" || at(i) == ">") {
        i = visit_angles(i);
      } else if (at(i - 1) == "namespace" && levels_.size() == 1) {
        levels_.back().names_library = is_library_namespace(at(i));
      } else if (is_any(at(i), {"cout", "cerr", "clog"}) || (at(i).ends_with('"') && at(i - 1) != "extern")) {
        levels_.back().prints = true;
      }
    }
    for (const auto& [first, last] : shifts_) rewrite(first, last);
    return std::move(replacements_);
  }

 private:
  /// The statement under way within one pair of brackets.
  struct Level {
    bool is_library = false;
    bool is_braced = false;
    bool names_library = false;
    bool prints = false;
    std::size_t open_angles = 0;  ///< Each may begin the arguments of a template.
  };

  [[nodiscard]] std::string_view at(std::size_t i) const { return i < tokens_.size() ? tokens_[i] : ""; }
  [[nodiscard]] bool follows_directly(std::size_t i, std::string_view mark) const {
    return at(i) == mark && i - 1 < tokens_.size() && at(i - 1).data() + at(i - 1).size() == at(i).data();
  }

  /// Returns the last token of the operator that begins at `first`.
  std::size_t visit_angles(std::size_t first) {
    if (at(first - 1) == "-" && follows_directly(first, ">")) return first;
    std::size_t last = first;
    while (follows_directly(last + 1, at(first))) ++last;
    const std::size_t count = last - first + 1;
    const bool assigns = follows_directly(last + 1, "=");
    std::size_t& open = levels_.back().open_angles;
    if (count == 2 && (at(first) == "<" || open < 2)) {
      last += assigns ? 1 : 0;
      if (levels_.back().is_library) return last;
      if (at(first - 1) == "operator") note_operator(last + 1);
      if (may_rewrite(first, last)) shifts_.emplace_back(first, last);
    } else if (count == 1 && !assigns && at(first) == "<") {
      ++open;
    } else if (at(first) == ">" && (count > 1 || !assigns)) {
      open -= std::min(open, count);
    }
    return last;
  }

  void note_bit_field(std::size_t name) {
    if (levels_.back().is_braced && is_word(at(name)) && at(name + 2) != ":" &&
        (is_word(at(name - 1)) || at(name - 1) == ",") &&
        !is_any(at(name - 1), {"case", "struct", "class", "enum"}))
      bit_fields_.insert(at(name));
  }

  void note_operator(std::size_t parameters) {
    bool is_free = false;
    for (std::size_t i = parameters; !is_any(at(i), {")", ""}); ++i) {
      if (at(i).ends_with("stream")) return;
      is_free |= at(i) == ",";
    }
    has_operator_ = true;
    has_free_operator_ |= is_free;
  }

  [[nodiscard]] bool may_rewrite(std::size_t first, std::size_t last) const {
    const std::string_view right = at(last + 1);
    const bool is_below_32 =
        right >= "0" && (right.size() == 1 ? right <= "9" : right.size() == 2 && right < "32");
    const bool is_short = is_below_32 && !is_any(at(last + 2), {"+", "-", "*", "/", "%"});
    const bool is_fold = right == "." || at(first - 1) == ".";
    return !levels_.back().prints && !right.ends_with('"') && !is_short && !is_fold &&
           at(first - 1) != "operator";
  }

  void rewrite(std::size_t first, std::size_t last) {
    const bool assigns = at(last) == "=";
    std::size_t left = first - 1;
    while (at(left) == ")") --left;
    // No function can take a bit-field as an operator does, so `+ 0` first promotes it.
    if (bit_fields_.contains(at(left))) {
      const std::string target = assigns ? target_before(first) : "";
      if (has_operator_ || (assigns && target.empty())) return;  // A class's object may have the same name.
      replacements_[first] =
          text_of(assigns ? " = ::__cuspid::as_variable(" + target + " + 0) " : " + 0 ", at(first));
    }
    replacements_[last] = text_of(at(last), " ::__cuspid::Shift<", has_free_operator_ ? "false" : "", ">() ",
                                  assigns ? "=" : std::string(2, at(first)[0]));
  }

  /// Such as `a[i].b->c`, if to evaluate it twice does no harm.
  [[nodiscard]] std::string target_before(std::size_t end) const {
    std::size_t first = end - 1;
    while (at(first - 1) == "." || (at(first - 1) == ">" && at(first - 2) == "-")) {
      first -= at(first - 1) == "." ? 2 : 3;
      for (int depth = 0; depth > 0 || at(first) == "]"; --first) {
        if (is_any(at(first), {"", "(", "=", ";"}) ||
            (is_any(at(first), {"+", "-"}) && at(first - 1) == at(first)))
          return {};
        depth += at(first) == "]" ? 1 : at(first) == "[" ? -1 : 0;
      }
    }
    if (!is_word(at(first)) || is_any(at(first - 1), {"*", "+", "-"}) ||
        (at(first - 1) == ":" && at(first - 2) == ":"))
      return {};
    return on_one_line(std::span(tokens_).subspan(first, end - first));
  }

  const std::vector<std::string_view>& tokens_;
  std::set<std::string_view> bit_fields_;
  std::vector<std::pair<std::size_t, std::size_t>> shifts_;  // Their first and last tokens.
  bool has_operator_ = false, has_free_operator_ = false;    // Of the source's own, other than for streams.
  std::vector<Level> levels_{1};
  Replacements replacements_;
};

}  // namespace

Replacements rewrite_shifts(const std::vector<std::string_view>& tokens) { return ShiftFinder(tokens).run(); }

}  // namespace cuspid::cpu
