#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cuspid/handle.hpp"
#include "cuspid/object_code.hpp"
#include "cuspid/program_options.hpp"

struct _nvrtcProgram;

namespace cuspid {

namespace detail {
struct ProgramState;
}

struct CompileOptions {
  CodeType target = CodeType::cubin;  ///< cubin, ptx or ltoir.
  std::vector<std::string> name_expressions =
      {};                      ///< Kernels to instantiate and name, such as "scale<float>".
  std::string* log = nullptr;  ///< Receives the warnings of a successful compile.
};

enum class PchStatus : std::uint8_t { created, not_attempted, failed };

/// CUDA C++ source and the options to compile it with. With an explicit arch it needs no driver.
class CUSPID_API Program : public Handle<Program, detail::ProgramState, const void*> {
 public:
  static constexpr const char* class_name = "Program";
  using Handle::Handle;

  /// Throws std::invalid_argument for source with a NUL in it. A byte-order mark is skipped.
  explicit Program(std::string_view source, ProgramOptions options = {});

  /// Throws CompileError with the compiler's log. It may be called again, and from several threads.
  [[nodiscard]] ObjectCode compile(const CompileOptions& options = {}) const;

  /// What became of the precompiled header in the latest compile, if the options ask for one.
  [[nodiscard]] std::optional<PchStatus> pch_status() const;

  /// NVRTC's program of the latest compile, or null once closed.
  [[nodiscard]] _nvrtcProgram* native() const;
};

}  // namespace cuspid
