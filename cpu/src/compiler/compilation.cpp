#include "compiler/compilation.hpp"

#include "compiler/cast_checks.hpp"
#include "compiler/folding_guards.hpp"
#include "compiler/llvm_casts.hpp"
#include "compiler/pruning.hpp"

namespace cuspid::cpu {
namespace {

Flags with_plain_warnings(Flags flags) {
  std::erase_if(flags, [](const std::string& flag) { return flag == "-w" || flag == "-Werror"; });
  return flags;
}

}  // namespace

std::string Compilation::object_of(std::string_view text) {
  const bool is_clang = shop_.compiler.is_clang();
  text_ = text;
  how_ = {.for_checks = compiles_checks(),
          .marks_used_atomics = compiles_checks() && shop_.options.debug,
          .casts = {.care = is_clang ? CastCare::unfolded : CastCare::initializers, .is_for_clang = is_clang},
          .implicit_casts = {.is_for_clang = is_clang}};
  std::string object = make_object({});
  return is_clang ? finish_with_clang(std::move(object)) : finish_with_gcc(std::move(object));
}

std::string Compilation::finish_with_gcc(std::string object) {
  if (!needs_careful_casts(object, false)) return object;
  const Flags careful = careful_cast_flags(shop_.options, shop_.compiler);
  how_.casts.care = CastCare::held;
  object = make_object(careful);
  if (!has_folded_cast(object)) return object;
  how_.casts.care = CastCare::unfolded;
  how_.implicit_casts.enters_functions = true;
  how_.marks_used_atomics = how_.for_checks;
  return make_object(careful + Flags{"-O0"});
}

std::string Compilation::finish_with_clang(std::string object) {
  const Flags with_ranges{"-fdiagnostics-print-source-range-info", "-Wsystem-headers"};
  const std::string guarded =
      with_folding_guards(source_.text, ask_for_conversions(source_.text, with_ranges));
  if (guarded == source_.text && !needs_careful_casts(object, true)) return object;
  shop_.folder.write("kernels.ii", guarded);
  const Flags careful = flags() + careful_cast_flags(shop_.options, shop_.compiler);
  const Flags to_ir{"-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", shop_.folder.path("kernels.ii")};
  shop_.folder.write("kernels.ll", with_gpu_conversions(shop_.make("kernels.ll", careful + to_ir)));
  return shop_.make("kernels.o", careful + Flags{shop_.folder.path("kernels.ll")});
}

Flags Compilation::flags() const {
  return language_flags(shop_.options, shop_.compiler) + code_flags(shop_.options, shop_.compiler, source_) +
         Flags{"-fdebug-prefix-map=" + shop_.folder.path() + '='};
}

Rewritten Compilation::rewritten(const RewriteOptions& how) const {
  Rewritten source = rewrite(text_, how);
  if (!shop_.options.has_host_code) {
    source.text = without_unused_built_ins(source.text);
  } else if (shop_.compiler.is_clang()) {
    source.text = with_library_casts(source.text, how.casts);
    source.has_rewritten_casts = true;
  }
  return source;
}

std::string Compilation::ask_for_conversions(std::string text, const Flags& more) const {
  // Neither the source nor its options may turn the warnings off.
  for (const std::string_view pragma : {"#pragma GCC diagnostic", "#pragma clang diagnostic"}) {
    for (std::size_t at = 0; (at = text.find(pragma, at)) != std::string::npos;)
      text[at += pragma.size() - 1] = '_';
  }
  return shop_.ask(text, with_plain_warnings(flags()) + conversion_warning_flags(shop_.compiler) + more);
}

bool Compilation::find_implicit_casts() {
  const bool is_settled = how_.casts.care == CastCare::held || !source_.has_initializers;
  if (is_settled && !how_.implicit_casts.enters_functions) return false;
  RewriteOptions marked = how_;
  marked.implicit_casts.marks_places = true;
  return how_.implicit_casts.add_operands(ask_for_conversions(rewritten(marked).text, {}));
}

bool Compilation::find_look_alikes() {
  if (!source_.has_rewritten_casts) return false;
  RewriteOptions marked = how_;
  marked.casts.marks_places = true;
  const Flags all_errors{"-w", shop_.compiler.is_clang() ? "-ferror-limit=0" : "-fmax-errors=0"};
  return how_.casts.add_look_alikes(shop_.ask(rewritten(marked).text, flags() + all_errors));
}

/// The -fpermissive that CUB needs turns one error into a warning and a wrong number.
os::CommandOutcome Compilation::compile(const Flags& more) const {
  shop_.folder.write("kernels.ii", source_.text);
  const bool hides_warnings = source_.has_cub && std::ranges::count(shop_.options.warning_flags, "-w") > 0;
  const Flags all = hides_warnings ? with_plain_warnings(flags()) : flags();
  os::CommandOutcome outcome = shop_.run("kernels.o", all + more + Flags{shop_.folder.path("kernels.ii")});
  outcome.succeeded &=
      outcome.output.find("overflow in constant expression [-fpermissive]") == std::string::npos;
  if (outcome.succeeded && hides_warnings) outcome.output.clear();
  return outcome;
}

std::string Compilation::make_object(const Flags& more) {
  for (;;) {
    source_ = rewritten(how_);
    const os::CommandOutcome outcome = compile(more);
    const bool has_news = outcome.succeeded ? find_implicit_casts()
                                            : find_look_alikes() || find_implicit_casts() ||
                                                  how_.implicit_casts.drop_optional();
    if (!has_news) return shop_.take("kernels.o", outcome);
  }
}

}  // namespace cuspid::cpu
