#include "image/declarations.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>

namespace cuspid::detail {
namespace {

/// Splits PTX into words and single marks, passing over comments and strings. A dot starts a new word.
class PtxTokens {
 public:
  explicit PtxTokens(std::string_view text) : rest_(text) {}

  /// Empty at the end.
  std::string_view next() {
    while (skip_one()) {
    }
    std::size_t length = rest_.empty() ? 0 : 1;
    if (length == 1 && (rest_[0] == '.' || is_word(rest_[0]))) {
      while (length < rest_.size() && is_word(rest_[length])) ++length;
    }
    const std::string_view token = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return token;
  }

  [[nodiscard]] std::string_view peek() const { return PtxTokens(*this).next(); }
  [[nodiscard]] const char* position() const { return rest_.data(); }

 private:
  static bool is_word(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%';
  }

  bool skip_one() {
    if (rest_.empty()) return false;
    if (std::isspace(static_cast<unsigned char>(rest_[0])) != 0) return rest_.remove_prefix(1), true;
    return skip_between("//", "\n") || skip_between("/*", "*/") || skip_between("\"", "\"");
  }

  bool skip_between(std::string_view open, std::string_view close) {
    if (!rest_.starts_with(open)) return false;
    const std::size_t end = rest_.find(close, open.size());
    rest_.remove_prefix(end == std::string_view::npos ? rest_.size() : end + close.size());
    return true;
  }

  std::string_view rest_;
};

std::uint32_t parse_count(std::string_view digits) {
  std::uint16_t count = 0;  // No parameter reaches 64 KiB.
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), count);
  return error == std::errc() && end == digits.end() ? count : 0;
}

/// Applies one word of a parameter's declaration, such as ".f32" or ".ptr".
void apply_directive(std::string_view word, Parameter& parameter) {
  if (word == ".ptr") parameter.kind = ParameterKind::pointer;
  const std::uint32_t bits = word.size() > 2 && word[0] == '.' ? parse_count(word.substr(2)) : 0;
  if (bits == 0) return;
  parameter.size = bits / 8;
  // Compilers write .u32 for signed integers too.
  if (word[1] == 'u' || word[1] == 's') parameter.kind = ParameterKind::integer;
  if (word[1] == 'f') parameter.kind = ParameterKind::floating;
}

std::optional<std::vector<Parameter>> parse_parameter_list(PtxTokens& tokens) {
  std::vector<Parameter> parameters;
  if (tokens.peek() != "(") return parameters;
  tokens.next();
  for (auto token = tokens.next(); token != ")"; token = tokens.next()) {
    if (token == ".param") {
      parameters.emplace_back();
    } else if (token.empty() || parameters.empty()) {
      return std::nullopt;
    } else if (token == "[") {
      parameters.back().kind = ParameterKind::structure;
      parameters.back().size *= parse_count(tokens.next());
    } else {
      apply_directive(token, parameters.back());
    }
  }
  return parameters;
}

}  // namespace

std::vector<Declaration> parse_declarations(std::string_view ptx) {
  std::vector<Declaration> declarations;
  PtxTokens tokens(ptx);
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token != ".entry") continue;
    const std::string_view symbol = tokens.next();
    if (auto parameters = parse_parameter_list(tokens); parameters && !symbol.empty()) {
      declarations.push_back({{token.begin(), tokens.position()}, symbol, *std::move(parameters)});
    }
  }
  return declarations;
}

std::string extract_declarations(std::string_view ptx) {
  std::string text;
  for (const Declaration& declaration : parse_declarations(ptx)) text.append(declaration.text).append("\n");
  return text;
}

}  // namespace cuspid::detail
