#include "compiler/pruning.hpp"

#include <span>
#include <unordered_map>

#include "compiler/tokens.hpp"

namespace cuspid::cpu {
namespace {

using TokenSpan = std::span<const std::string_view>;

struct Declaration {
  TokenSpan tokens;
  bool is_needed;
};

/// The name by which code must use what `head` begins, or nothing if it may be needed without one.
std::string_view name_in(TokenSpan head, bool has_body) {
  if (head.empty()) return {};
  if (head.front() == "struct") return has_body && is_word(head.back()) ? head.back() : "";
  if (!is_any(head.back(), {")", "noexcept"})) return {};
  const auto has = [&](std::string_view word) { return std::ranges::find(head, word) != head.end(); };
  if (has("operator") || (has_body ? !has("inline") && !has("template") && !has("constexpr") : has("=")))
    return {};
  std::string_view name;
  int depth = 0;
  for (std::size_t i = 1; i < head.size(); ++i) {
    if (depth == 0 && head[i] == "," && !name.empty()) return {};  // It declares several.
    const bool is_name =
        is_word(head[i - 1]) && !is_any(head[i - 1], {"__attribute__", "__asm__", "decltype"});
    if (depth == 0 && head[i] == "(" && name.empty() && is_name) name = head[i - 1];
    depth += head[i] == "(" ? 1 : head[i] == ")" ? -1 : 0;
  }
  return name;
}

class Pruner {
 public:
  explicit Pruner(std::string_view text) : text_(text), tokens_(own_and_user_tokens(text)) {
    for (TokenSpan rest = tokens_.own; !rest.empty();) rest = rest.subspan(read_declaration(rest));
  }

  std::string run() {
    std::vector<TokenSpan> unread{tokens_.users};
    for (const auto& [tokens, is_needed] : declarations_) {
      if (is_needed) unread.push_back(tokens);
    }
    while (!unread.empty()) {
      const TokenSpan tokens = unread.back();
      unread.pop_back();
      for (const std::string_view token : tokens) {
        const auto named = by_name_.extract(token);
        if (!named) continue;
        for (const std::size_t index : named.mapped()) {
          declarations_[index].is_needed = true;
          unread.push_back(declarations_[index].tokens);
        }
      }
    }
    return needed_text();
  }

 private:
  /// Returns the number of its tokens. What opens or closes a namespace counts as one.
  std::size_t read_declaration(TokenSpan tokens) {
    const auto mark = std::ranges::find_if(tokens, [](auto token) { return is_any(token, {";", "{", "}"}); });
    const TokenSpan head(tokens.begin(), mark);
    if (mark == tokens.end()) return head.size();
    const bool has_body = *mark == "{" && !head.empty() && !head.back().starts_with('"') &&
                          std::ranges::find(head, "namespace") == head.end();
    std::size_t size = head.size() + 1;
    for (int depth = has_body ? 1 : 0; depth > 0 && size < tokens.size(); ++size)
      depth += tokens[size] == "{" ? 1 : tokens[size] == "}" ? -1 : 0;
    const std::string_view name = has_body || *mark == ";" ? name_in(head, has_body) : "";
    if (!name.empty()) by_name_[name].push_back(declarations_.size());
    declarations_.push_back({tokens.first(size), name.empty()});
    return size;
  }

  [[nodiscard]] std::string needed_text() const {
    std::string result;
    std::size_t copied = 0;
    for (const auto& [tokens, is_needed] : declarations_) {
      if (is_needed) continue;
      for (const std::string_view token : tokens) {
        const auto start = static_cast<std::size_t>(token.data() - text_.data());
        result += text_.substr(copied, start - copied);
        copied = start + token.size();
      }
    }
    return result.append(text_.substr(copied));
  }

  std::string_view text_;
  Tokens tokens_;
  std::vector<Declaration> declarations_;
  std::unordered_map<std::string_view, std::vector<std::size_t>> by_name_;  // Those not yet needed.
};

}  // namespace

std::string without_unused_built_ins(std::string_view preprocessed) { return Pruner(preprocessed).run(); }

}  // namespace cuspid::cpu
