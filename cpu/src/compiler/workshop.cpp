#include "compiler/workshop.hpp"

#include "compiler/build_error.hpp"

namespace cuspid::cpu {
namespace {

std::string advice_for(std::string_view diagnostics, const BuildOptions& options) {
  const auto has = [&](std::string_view words) { return diagnostics.find(words) != std::string_view::npos; };
  if (has("::ToInteger<"))
    return "outside a function, the CPU device needs a cast for this conversion to an integer";
  return !options.has_host_code && (has(": No such file") || has("' file not found")) ? header_advice() : "";
}

}  // namespace

os::CommandOutcome Workshop::run(const std::string& product, const Flags& flags) const {
  return compiler.run({.arguments = flags + Flags{"-o", folder.path(product)}, .poll = options.poll}, folder);
}

std::string Workshop::take(const std::string& product, const os::CommandOutcome& outcome) const {
  log += quote_lines(outcome.output, sources.main);
  if (!outcome.succeeded) throw BuildError(NVRTC_ERROR_COMPILATION, advice_for(outcome.output, options));
  return folder.read(product);
}

std::string Workshop::ask(std::string_view text, const Flags& flags) const {
  folder.write("question.ii", text);
  const Flags question{"-fsyntax-only", folder.path("question.ii")};
  return compiler
      .run({.arguments = flags + question, .poll = options.poll, .most_output_bytes = SIZE_MAX}, folder)
      .output;
}

}  // namespace cuspid::cpu
