#pragma once

#include <nvrtc.h>

#include <stdexcept>
#include <string>

namespace cuspid::cpu {

/// Ends a compilation; the text goes into its log.
struct BuildError : std::runtime_error {
  BuildError(nvrtcResult result, const std::string& text) : std::runtime_error(text), status(result) {}
  nvrtcResult status;
};

}  // namespace cuspid::cpu
