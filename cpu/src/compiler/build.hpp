#pragma once

#include <map>
#include <string>

#include "compiler/options.hpp"
#include "compiler/sources.hpp"

namespace cuspid::cpu {

struct BuildProducts {
  std::string image;
  std::string declarations;
  std::map<std::string, std::string, std::less<>> lowered_names;
};

/// Preprocesses, rewrites, compiles and links. The host compiler's diagnostics go to `log`. Throws
/// BuildError.
BuildProducts build(const ProgramSources& sources, const BuildOptions& options, std::string& log);

}  // namespace cuspid::cpu
