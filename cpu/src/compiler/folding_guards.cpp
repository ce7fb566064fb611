#include "compiler/folding_guards.hpp"

#include <array>
#include <charconv>
#include <set>

#include "compiler/conversion_warnings.hpp"
#include "compiler/tokens.hpp"

namespace cuspid::cpu {
namespace {

/// The parts of `text` for `file:1:{2:3-2:7}{2:1-2:2}`, whose lines are those of the text itself.
std::vector<std::string_view> ranges_in(std::string_view place, std::string_view text,
                                        const std::vector<std::size_t>& line_starts) {
  std::vector<std::string_view> ranges;
  for (auto open = place.find('{', place.rfind(":{")); open < place.size();
       open = place.find('{', open + 1)) {
    std::array<std::size_t, 4> numbers{};
    const char *next = &place[open], *const end = place.data() + place.size();
    for (std::size_t& number : numbers) next = next == end ? end : std::from_chars(next + 1, end, number).ptr;
    const std::size_t first = line_starts.at(numbers[0] - 1) + numbers[1] - 1;
    ranges.push_back(text.substr(first, line_starts.at(numbers[2] - 1) + numbers[3] - 1 - first));
  }
  return ranges;
}

/// Then the first range is the whole of `a += b`, and the second its operator.
bool is_compound_assignment(const std::vector<std::string_view>& ranges) {
  return ranges.back().ends_with('=') && ranges.back().data() > ranges.front().data();
}

/// For the rest of `for (int i : reals)`, whose conversion has no operand.
std::size_t length_in_parentheses(std::string_view text) {
  int depth = 1;
  for (const std::string_view token : every_token(text.substr(0, 1 << 16))) {
    depth += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (depth == 0) return token.data() - text.data();
  }
  return 0;
}

}  // namespace

std::string with_folding_guards(std::string_view text, std::string_view diagnostics) {
  std::vector<std::size_t> line_starts{0};
  for (std::size_t i = 0; (i = text.find('\n', i)) != std::string_view::npos;) line_starts.push_back(++i);

  Insertions insertions;
  std::set<std::tuple<const char*, std::size_t, std::string_view>> guarded;
  for (const auto& [place, type, is_misfit, folds_alike] : conversion_warnings(diagnostics)) {
    const std::vector<std::string_view> ranges = ranges_in(place, text, line_starts);
    if (ranges.empty()) continue;
    const std::string_view operand = ranges.front();
    if (!guarded.emplace(operand.data(), operand.size(), type).second) continue;
    const std::size_t first = operand.data() - text.data();
    if (operand == ":") {
      insertions[first + length_in_parentheses(text.substr(first)) + 1] +=
          " if (::__cuspid::stay_unfolded(), false) {} else ";
      continue;
    }
    insertions[first] += is_compound_assignment(ranges) ? "(::__cuspid::stay_unfolded(), "
                                                        : text_of("(::__cuspid::Guard<", type, ">(), ");
    insertions[first + operand.size()].insert(0, ")");
  }
  return with_insertions(text, insertions);
}

}  // namespace cuspid::cpu
