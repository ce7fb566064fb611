#include "cache/include_scan.hpp"

#include <algorithm>
#include <cstring>
#include <initializer_list>

#include "os/memory.hpp"

namespace cuspid::detail {
namespace {

constexpr std::string_view blanks = " \t\f\v\r";
constexpr std::size_t longest_path = 4096;

bool is_word_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string_view without_leading_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

std::string_view without_trailing_blanks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Joins the lines that end in a backslash or its trigraph.
std::string splice_lines(std::string_view source) {
  std::string text;
  text.reserve(source.size());
  for (std::size_t end = 0; (end = source.find('\n')) != std::string_view::npos;
       source.remove_prefix(end + 1)) {
    const std::string_view line = without_trailing_blanks(source.substr(0, end));
    const std::size_t splice = line.ends_with('\\') ? 1 : line.ends_with("?\?/") ? 3 : 0;
    text.append(line.substr(0, line.size() - splice)).append(splice == 0 ? "\n" : "");
  }
  return text.append(source);
}

/// Whether a word after `before` can be the name of a directive. Comments may stand on either side of the #.
bool can_start_directive(std::string_view before) {
  before = without_trailing_blanks(before);
  if (before.ends_with("*/")) return true;
  for (const std::string_view sign : {"#", "%:", "?\?="}) {
    if (!before.ends_with(sign)) continue;
    before.remove_suffix(sign.size());
    const std::size_t last = before.find_last_not_of(" \t\f\v");
    if (last == std::string_view::npos) return true;
    before = before.substr(0, last + 1);
    // A byte above 127 may end a byte-order mark.
    return before.ends_with("*/") || before.back() == '\n' || before.back() == '\r' ||
           (before.back() & 0x80) != 0;
  }
  return false;
}

/// Whether the word after `before` is only tested for existence, or opens a comment as in "#endif // word".
bool only_mentions(std::string_view before) {
  before = without_trailing_blanks(before);
  if (before.ends_with('(')) before = without_trailing_blanks(before.substr(0, before.size() - 1));
  const auto endings = {"defined", "ifdef", "ifndef", "//", "/*"};
  return std::ranges::any_of(endings, [&](const char* ending) { return before.ends_with(ending); });
}

void read_header_name(std::string_view text, IncludeScan& scan) {
  text = without_leading_blanks(text).substr(0, longest_path);
  const bool is_quoted = text.starts_with('"');
  const std::size_t end = text.find_first_of(is_quoted ? "\"\n" : "<>\n", 1);
  const bool is_whole =
      end != std::string_view::npos && (is_quoted ? text[end] == '"' : text[0] == '<' && text[end] == '>');
  if (!is_whole || text.substr(0, end).find("??") != std::string_view::npos) {
    scan.is_incomplete = true;
    return;
  }
  scan.includes.push_back({std::string(text.substr(1, end - 1)), is_quoted});
}

/// The words that may matter, in order. A search finds them many times faster than a look at every word.
std::vector<std::string_view> words_of_interest(std::string_view text) {
  std::vector<std::string_view> words;
  const char* const limit = text.data() + text.size();
  for (const std::string_view part : {"include", "import", "embed", "__DATE__", "__TIME"}) {
    for (const char* end = text.data(); end != limit;) {
      const auto* start = os::find_bytes({end, limit}, part);
      if (start == nullptr) break;
      end = std::find_if_not(start, limit, is_word_character);
      while (start != text.data() && is_word_character(start[-1])) --start;
      words.emplace_back(start, end);
    }
  }
  std::ranges::sort(words, {}, [](std::string_view word) { return word.data(); });
  return words;
}

}  // namespace

bool is_utf16(std::string_view text) {
  // Without a byte-order mark, every other byte of ASCII text is NUL.
  const auto is_nul = [&](std::size_t at) { return at < text.size() && text[at] == '\0'; };
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || (is_nul(0) && is_nul(2)) ||
         (is_nul(1) && is_nul(3));
}

bool has_cr_line_ends(std::string_view text) {
  return text.find('\n') == std::string_view::npos && text.find('\r') != std::string_view::npos;
}

std::string plain_text(std::string_view text) {
  std::string plain(text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  if (has_cr_line_ends(plain)) std::ranges::replace(plain, '\r', '\n');
  return plain;
}

IncludeScan scan_includes(std::string_view source) {
  const std::string spliced = splice_lines(source);
  const std::string_view text = spliced;
  IncludeScan scan;
  for (const std::string_view word : words_of_interest(text)) {
    const std::string_view before = text.substr(0, word.data() - text.data());
    const std::string_view after = without_leading_blanks(text.substr(before.size() + word.size()));
    if (is_one_of(word, {"include", "include_next", "import", "embed"})) {
      if (can_start_directive(before)) read_header_name(after, scan);
    } else if (is_one_of(word, {"__has_include", "__has_include_next", "__has_embed"})) {
      if (after.starts_with('(')) {
        read_header_name(after.substr(1), scan);
      } else if (!only_mentions(before)) {
        scan.is_incomplete = true;
      }
    } else if (is_one_of(word, {"__DATE__", "__TIME__", "__TIMESTAMP__"})) {
      scan.is_incomplete = true;
    }
    if (word.ends_with("include_next")) scan.has_include_next = true;
  }
  return scan;
}

}  // namespace cuspid::detail
