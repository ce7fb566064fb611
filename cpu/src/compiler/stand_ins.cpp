#include "compiler/stand_ins.hpp"

#include <algorithm>
#include <vector>

#include "compiler/tokens.hpp"

namespace cuspid::cpu {
namespace {

struct StandIn {
  std::string_view function;
  std::string_view
      result;  ///< $1 is the first parameter, $* are all, and @ is the namespace of cuspid/cccl.h.
};

constexpr StandIn stand_ins[] = {
    // Each has an overload for any operator.
    {"ReduceStep", "ReduceStep($1, @Add(), $3, $4)"},
    {"InclusiveScanStep", "InclusiveScanStep($1, @Add(), $3, $4)"},

    {"SHFL_UP_SYNC", "@bounded_shuffle(@Direction::up, $*)"},
    {"SHFL_DOWN_SYNC", "@bounded_shuffle(@Direction::down, $*)"},
    {"SHFL_IDX_SYNC", "@bounded_shuffle(@Direction::index, $*)"},
    {"shfl_sync_up", "@bounded_shuffle(@Direction::up, $*)"},
    {"shfl_sync_down", "@bounded_shuffle(@Direction::down, $*)"},
    {"shfl_sync_idx", "@bounded_shuffle(@Direction::index, $*)"},
    {"shfl_sync_bfly", "@bounded_shuffle(@Direction::butterfly, $*)"},
    {"match_any", "__match_any_sync(~0U, $1 & @low_bits(LABEL_BITS))"},

    {"get_sreg_laneid", "@lane()"},
    {"get_sreg_warpid", "@thread_rank() / 32"},
    {"get_sreg_lanemask_eq", "1U << @lane()"},
    {"get_sreg_lanemask_lt", "@low_bits(@lane())"},
    {"get_sreg_lanemask_le", "@low_bits(@lane() + 1)"},
    {"get_sreg_lanemask_ge", "~@low_bits(@lane())"},
    {"get_sreg_lanemask_gt", "~@low_bits(@lane() + 1)"},
    {"get_sreg_clock64", "clock64()"},
    {"get_sreg_globaltimer", "clock64()"},
    {"now", "time_point(duration_cast<duration>(nanoseconds(clock64())))"},
    {"__cccl_thread_sleep_for", "__nanosleep($1.count())"},

    {"LogicShiftLeft", "$1 << @Shift<>() << $2"},
    {"LogicShiftRight", "$1 >> @Shift<>() >> $2"},
    {"shl", "$1 << @Shift<>() << $2"},
    {"shr", "$1 >> @Shift<>() >> $2"},
    {"bfind", "63 - __clzll($1 < 0 ? ~$1 : $1)"},
    {"bmsk_clamp", "@low_bits($2) << @Shift<>() << $1"},
    {"__bfe", "($1 >> @Shift<>() >> $2) & ((1ULL << @Shift<>() << $3) - 1)"},
    {"__bfi", "$1 ^ (($1 ^ $2 << @Shift<>() << $3) & ((1ULL << @Shift<>() << $4) - 1) << @Shift<>() << $3)"},
    {"SHR_ADD", "($1 >> $2) + $3"},
    {"SHL_ADD", "($1 << $2) + $3"},
    {"BFE", "(static_cast<unsigned>($1) >> @Shift<>() >> $2) & @low_bits($3)"},
    {"ThreadLoad", "@load_afresh($1)"},
    {"ThreadStore", "@store_through($1, $2)"},
    {"__atomic_memcmp", "__builtin_memcmp($*)"},
};

/// The last word of each, for the list that begins at `tokens`' first parenthesis.
std::vector<std::string_view> parameter_names(std::span<const std::string_view> tokens) {
  std::vector<std::string_view> names(1);
  int depth = 0;
  for (const std::string_view token : std::span(std::ranges::find(tokens, "("), tokens.end())) {
    depth += is_any(token, {"(", "<"}) ? 1 : is_any(token, {")", ">"}) ? -1 : 0;
    if (depth == 0) break;
    if (depth == 1 && token == ",") names.emplace_back();
    if (depth == 1 && is_word(token)) names.back() = token;
  }
  return names;
}

std::string expand(std::string_view pattern, const std::vector<std::string_view>& names) {
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i] == '@' ? "::__cuspid::" : pattern.substr(i, 1);
    } else if (pattern[++i] == '*') {
      for (const std::string_view& name : names) text.append(&name == names.data() ? "" : ", ").append(name);
    } else if (const auto index = static_cast<std::size_t>(pattern[i] - '1'); index < names.size()) {
      text += names[index];
    }
  }
  return text;
}

}  // namespace

std::string stand_in_for(std::span<const std::string_view> head) {
  for (std::size_t i = 0; i + 1 < head.size(); ++i) {
    const StandIn* known = std::ranges::find(stand_ins, head[i], &StandIn::function);
    if (known != std::end(stand_ins) && is_any(head[i + 1], {"(", "<"}))
      return "return " + expand(known->result, parameter_names(head.subspan(i)));
  }
  return {};
}

}  // namespace cuspid::cpu
