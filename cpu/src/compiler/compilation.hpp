#pragma once

#include "compiler/rewriter.hpp"
#include "compiler/workshop.hpp"

namespace cuspid::cpu {

/// Compiles preprocessed text as often as cuspid/casts.h asks for.
class Compilation {
 public:
  explicit Compilation(const Workshop& shop) : shop_(shop) {}

  std::string object_of(std::string_view text);
  [[nodiscard]] bool defines_structs() const { return source_.defines_structs; }

 private:
  std::string finish_with_gcc(std::string object);
  std::string finish_with_clang(std::string object);

  [[nodiscard]] Flags flags() const;
  [[nodiscard]] Rewritten rewritten(const RewriteOptions& how) const;
  [[nodiscard]] std::string ask_for_conversions(std::string text, const Flags& more) const;

  /// These two return whether they have changed `how_`.
  bool find_implicit_casts();
  bool find_look_alikes();

  [[nodiscard]] os::CommandOutcome compile(const Flags& more) const;
  std::string make_object(const Flags& more);

  const Workshop& shop_;
  std::string_view text_;
  RewriteOptions how_;
  Rewritten source_;
};

}  // namespace cuspid::cpu
