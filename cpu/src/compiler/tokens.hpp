#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/text.hpp"

namespace cuspid::cpu {

/// Splits preprocessed C++ into words, numbers, literals and single marks, each a part of `text`. It passes
/// over directives and over what came from the CPU device's own headers or the host's libraries.
std::vector<std::string_view> user_tokens(std::string_view text);

/// As user_tokens, but with those of all headers.
std::vector<std::string_view> every_token(std::string_view text);

/// Those of the C and C++ libraries, in a whole program.
std::vector<std::string_view> host_library_tokens(std::string_view text);

struct Tokens {
  std::vector<std::string_view> own;  ///< From the CPU device's headers.
  std::vector<std::string_view> users;
};

Tokens own_and_user_tokens(std::string_view text);

/// Undoes the octal escapes in line markers, which newer Clangs write but refuse to read.
std::string with_plain_file_names(std::string_view text);

/// New texts for some tokens, by their places.
using Replacements = std::map<std::size_t, std::string>;

std::string with_replacements(std::string_view text, const std::vector<std::string_view>& tokens,
                              const Replacements& replacements);

/// Texts to add, by their offsets.
using Insertions = std::map<std::size_t, std::string>;

std::string with_insertions(std::string_view text, const Insertions& insertions);

/// With a space wherever the text has anything between two.
std::string on_one_line(std::span<const std::string_view> tokens);

/// For each parenthesis and brace the place of its other half, and 0 for all else.
std::vector<std::size_t> bracket_partners(const std::vector<std::string_view>& tokens);

/// The `>` for a `<`, or else `open` itself if there is none nearby in its statement and brackets.
std::size_t closing_angle(const std::vector<std::string_view>& tokens,
                          const std::vector<std::size_t>& partners, std::size_t open);

/// Whether the text has nothing between the two.
bool touches_previous(const std::vector<std::string_view>& tokens, std::size_t i);

/// Whether it is an `=` that gives a value, and no part of an operator, of its name or of a capture.
bool is_lone_equals_sign(const std::vector<std::string_view>& tokens, std::size_t i);

bool is_word(std::string_view token);
bool is_number(std::string_view token);

inline bool is_any(std::string_view token, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, token) != choices.end();
}

inline bool is_class_key(std::string_view token) { return is_any(token, {"struct", "class", "union"}); }

/// Those of CCCL and of the standard library.
inline bool is_library_namespace(std::string_view name) {
  return is_any(name, {"cuda", "cub", "thrust", "std", "__gnu_cxx"});
}

}  // namespace cuspid::cpu
