#pragma once

#include "compiler/flags.hpp"
#include "compiler/sources.hpp"

namespace cuspid::cpu {

/// The host compiler in a folder of its own.
struct Workshop {
  const ProgramSources& sources;
  const BuildOptions& options;
  std::string& log;
  const HostCompiler& compiler = HostCompiler::get();
  os::ScratchFolder folder = os::ScratchFolder();

  [[nodiscard]] os::CommandOutcome run(const std::string& product, const Flags& flags) const;

  /// Logs the outcome. Throws BuildError for a failure.
  [[nodiscard]] std::string take(const std::string& product, const os::CommandOutcome& outcome) const;

  [[nodiscard]] std::string make(const std::string& product, const Flags& flags) const {
    return take(product, run(product, flags));
  }

  /// All that the compiler has to say of preprocessed text, however long, from a run that makes nothing.
  [[nodiscard]] std::string ask(std::string_view text, const Flags& flags) const;
};

}  // namespace cuspid::cpu
