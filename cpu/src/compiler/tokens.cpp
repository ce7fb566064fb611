#include "compiler/tokens.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <set>
#include <string>

namespace cuspid::cpu {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' || (c & 0x80) != 0;
}

std::size_t length_through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t found = text.find(end, from);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

std::size_t quoted_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && text[length] != text[0] && text[length] != '\n')
    length += text[length] == '\\' ? 2 : 1;
  return std::min(length + 1, text.size());
}

std::size_t token_length(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return quoted_length(text);
  if (!is_word_character(text[0])) return 1;
  std::size_t length = 1;
  while (length < text.size() &&
         (is_word_character(text[length]) || (is_digit(text[0]) && text[length] == '\'')))
    ++length;
  const std::string_view word = text.substr(0, length);
  const bool is_raw_prefix = word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R";
  if (!is_raw_prefix || !text.substr(length).starts_with('"')) return length;
  const std::size_t open = length_through(text, "(", length);
  return length_through(text, std::string(")").append(text.substr(length + 1, open - length - 2)) + '"',
                        open);
}

/// Such as `# 12 "name"`.
bool is_line_marker(std::string_view line) { return line.size() > 2 && line[0] == '#' && is_digit(line[2]); }

/// Whether a line marker enters a header of the C or C++ library. Those of CCCL can have its flags too.
bool enters_host_library(std::string_view file, std::string_view flags) {
  const auto holds = [&](std::string_view folder) { return file.find(folder) != std::string_view::npos; };
  return flags.starts_with(" 1 3") &&
         std::ranges::none_of(std::array{"/cuda/", "/cub/", "/thrust/", "/nv/"}, holds);
}

enum class Wanted : std::uint8_t { users, users_and_own, all_as_users, libraries_as_users };

Tokens split(std::string_view text, Wanted wanted) {
  Tokens tokens;
  std::vector<std::string_view>* list = &tokens.users;
  std::set<std::string_view> host_libraries;
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    const bool is_directive = text[0] == '#';
    length = is_directive || list == nullptr ? length_through(text, "\n", 0) : token_length(text);
    const std::string_view token = text.substr(0, length);
    if (is_line_marker(token) && wanted != Wanted::all_as_users) {
      const std::size_t start = length_through(token, "\"", 0);
      const std::size_t end = std::max(token.rfind('"') + 1, start);
      const std::string_view file = token.substr(start, end - start);
      if (enters_host_library(file, token.substr(end))) host_libraries.insert(file);
      if (file.starts_with(own_header_prefix)) {
        list = wanted == Wanted::users_and_own ? &tokens.own : nullptr;
      } else {
        list =
            host_libraries.contains(file) == (wanted == Wanted::libraries_as_users) ? &tokens.users : nullptr;
      }
    } else if (!is_directive && list != nullptr && static_cast<unsigned char>(token[0]) > ' ') {
      list->push_back(token);
    }
  }
  return tokens;
}

}  // namespace

std::string with_replacements(std::string_view text, const std::vector<std::string_view>& tokens,
                              const Replacements& replacements) {
  std::string result;
  std::size_t copied = 0;
  for (const auto& [index, replacement] : replacements) {
    const auto start = static_cast<std::size_t>(tokens[index].data() - text.data());
    result.append(text.substr(copied, start - copied)).append(replacement);
    copied = start + tokens[index].size();
  }
  return result.append(text.substr(copied));
}

std::string with_insertions(std::string_view text, const Insertions& insertions) {
  std::string result;
  std::size_t copied = 0;
  for (const auto& [offset, insertion] : insertions) {
    result.append(text.substr(copied, offset - copied)).append(insertion);
    copied = offset;
  }
  return result.append(text.substr(copied));
}

std::string on_one_line(std::span<const std::string_view> tokens) {
  std::string text;
  const char* end = nullptr;
  for (const std::string_view token : tokens) {
    text.append(end == nullptr || end == token.data() ? "" : " ").append(token);
    end = token.data() + token.size();
  }
  std::ranges::replace(text, '\n', ' ');  // In raw strings.
  return text;
}

std::vector<std::size_t> bracket_partners(const std::vector<std::string_view>& tokens) {
  std::vector<std::size_t> partners(tokens.size()), open;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (is_any(tokens[i], {"(", "{"})) open.push_back(i);
    if (is_any(tokens[i], {")", "}"}) && !open.empty()) {
      partners[partners[i] = open.back()] = i;
      open.pop_back();
    }
  }
  return partners;
}

std::size_t closing_angle(const std::vector<std::string_view>& tokens,
                          const std::vector<std::size_t>& partners, std::size_t open) {
  int depth = 0, steps = 0;
  for (std::size_t i = open; i < tokens.size() && !is_any(tokens[i], {";", ")", "}"}) && ++steps < 1024;
       i = std::max(i, partners[i]) + 1) {
    depth += tokens[i] == "<" ? 1 : tokens[i] == ">" ? -1 : 0;
    if (depth == 0) return i;
  }
  return open;
}

bool touches_previous(const std::vector<std::string_view>& tokens, std::size_t i) {
  return i > 0 && i < tokens.size() && tokens[i - 1].data() + tokens[i - 1].size() == tokens[i].data();
}

bool is_lone_equals_sign(const std::vector<std::string_view>& tokens, std::size_t i) {
  if (i == 0 || i + 1 >= tokens.size() || tokens[i] != "=" || tokens[i + 1] == "=") return false;
  const bool ends_operator = touches_previous(tokens, i) && tokens[i - 1].find_first_of("=!<>+-*/%&|^") == 0;
  return !ends_operator && !is_any(tokens[i - 1], {"operator", "["});
}

bool is_number(std::string_view token) { return !token.empty() && is_digit(token[0]); }

bool is_word(std::string_view token) {
  return !token.empty() && !is_digit(token[0]) && std::ranges::all_of(token, is_word_character);
}

std::vector<std::string_view> user_tokens(std::string_view text) { return split(text, Wanted::users).users; }
std::vector<std::string_view> every_token(std::string_view text) {
  return split(text, Wanted::all_as_users).users;
}
std::vector<std::string_view> host_library_tokens(std::string_view text) {
  return split(text, Wanted::libraries_as_users).users;
}
Tokens own_and_user_tokens(std::string_view text) { return split(text, Wanted::users_and_own); }

std::string with_plain_file_names(std::string_view text) {
  std::string result;
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    length = text[0] == '#' ? length_through(text, "\n", 0) : token_length(text);
    std::string_view rest = text.substr(0, length);
    if (is_line_marker(rest)) {
      for (auto at = rest.find('\\'); at < rest.size() && rest.size() - at > 3; at = rest.find('\\')) {
        unsigned char byte = 0;
        const bool is_octal = std::from_chars(&rest[at + 1], &rest[at + 3] + 1, byte, 8).ec == std::errc();
        result += rest.substr(0, is_octal ? at : at + 2);
        if (is_octal) result += static_cast<char>(byte);
        rest.remove_prefix(at + (is_octal ? 4 : 2));
      }
    }
    result += rest;
  }
  return result;
}

}  // namespace cuspid::cpu
