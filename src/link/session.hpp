#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <string>

#include "cuspid/linker.hpp"

namespace cuspid::detail {

/// One run of a linker: inputs are added, and it is completed once.
class LinkSession {
 public:
  virtual ~LinkSession() = default;
  virtual void add(const ObjectCode& input, const std::string& name) = 0;
  /// The image: PTX if the options say so, else a cubin.
  virtual std::string complete() = 0;
  /// The LTO-IR of a completed link.
  virtual std::string linked_ltoir() { throw std::invalid_argument("only nvJitLink links to LTO-IR"); }
  [[nodiscard]] virtual std::string info_log() const = 0;
  [[nodiscard]] virtual std::string error_log() const = 0;
  [[nodiscard]] virtual void* native() const = 0;
};

/// `inputs` are those that will be added.
std::unique_ptr<LinkSession> start_nvjitlink_session(const LinkerOptions& options,
                                                     std::span<const ObjectCode> inputs);
std::unique_ptr<LinkSession> start_driver_session(const LinkerOptions& options);

/// Throws or warns for each option that the driver's linker lacks.
void check_driver_link_options(const LinkerOptions& options);

}  // namespace cuspid::detail
