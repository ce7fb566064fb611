#pragma once

#include <span>
#include <variant>

#include "cuspid/program_options.hpp"

namespace cuspid::native {

struct ProgramOptionField {
  template <class T>
  using Member = T ProgramOptions::*;

  const char* name;
  std::variant<Member<bool>, Member<std::optional<bool>>, Member<std::optional<int>>,
               Member<std::optional<std::string>>, Member<std::vector<int>>, Member<std::vector<std::string>>>
      member;
  const char* nvrtc_flag;  ///< Null if it is the name with dashes, and empty if there is none.
};

/// Every field of ProgramOptions but the name, the arch and the further sources, in order.
CUSPID_API std::span<const ProgramOptionField> program_option_fields();

}  // namespace cuspid::native
