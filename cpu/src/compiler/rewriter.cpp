#include "compiler/rewriter.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "common/text.hpp"
#include "compiler/shifts.hpp"
#include "compiler/stand_ins.hpp"
#include "compiler/subscripts.hpp"
#include "compiler/tokens.hpp"

namespace cuspid::cpu {
namespace {

class Rewriter {
 public:
  Rewriter(std::string_view text, const RewriteOptions& options)
      : text_(text), tokens_(user_tokens(text)), replacements_(rewrite_shifts(tokens_)), options_(options) {
    const CodeRanges code = find_initializers(text, tokens_);
    Replacements casts = rewrite_casts(text, tokens_, code, options.casts);
    result_.has_rewritten_casts = !casts.empty();
    result_.has_initializers = !code.initializers.empty();
    replacements_.merge(casts);
    rewrite_implicit_casts(tokens_, code, options.implicit_casts, replacements_);
  }

  Rewritten run() {
    for (std::size_t i = 0; i < tokens_.size(); ++i) i = visit(i);
    result_.text = with_replacements(text_, tokens_, replacements_);
    return std::move(result_);
  }

 private:
  /// What is known of the declaration or statement under way.
  struct Statement {
    std::size_t first = 0;
    std::optional<std::size_t> extern_keyword;
    std::optional<std::size_t> shared_keyword;
    std::vector<std::size_t> unsized_arrays;  ///< Their names.
    bool is_namespace = false;
    bool is_kernel = false;
    bool parameters_are_final = false;
    std::optional<std::size_t> parameters;  ///< Their opening parenthesis.
    std::string max_block_size = "0";
  };

  [[nodiscard]] std::string_view at(std::size_t i) const { return i < tokens_.size() ? tokens_[i] : ""; }

  /// The first of `marks` from `i` on that is in no further parentheses.
  [[nodiscard]] std::size_t find(std::size_t i, std::initializer_list<std::string_view> marks) const {
    for (int depth = 0; i < tokens_.size() && (depth > 0 || !is_any(at(i), marks)); ++i) {
      depth += at(i) == "(" ? 1 : at(i) == ")" ? -1 : 0;
    }
    return i;
  }

  /// In the body of `void k(grid* grid)`, the parameter hides its type.
  [[nodiscard]] bool is_hidden_type(std::size_t i) const {
    if (!is_word(at(i)) || !is_any(at(i - 1), {"(", ",", "const"})) return false;
    std::size_t name = i + 1;
    while (is_any(at(name), {"*", "&", "const", "__restrict__"})) ++name;
    return at(name) == at(i) && at(i) != "long";
  }

  /// The tokens from `begin` up to `end`, on one line.
  [[nodiscard]] std::string spell(std::size_t begin, std::size_t end) const {
    end = std::min(end, tokens_.size());
    return begin < end ? on_one_line(std::span(tokens_).subspan(begin, end - begin)) : "";
  }

  /// The list that begins at `open`, fit for the inside of a kernel.
  [[nodiscard]] std::string spell_parameters(std::size_t open) const {
    const std::size_t end = std::min(find(open + 1, {")"}) + 1, tokens_.size());
    std::string text;
    std::size_t spelled = open;
    int depth = 0;  // Any deeper than the list's own parenthesis, `N * N` is a product.
    for (std::size_t i = open; i < end; ++i) {
      depth += is_any(at(i), {"(", "<", "["}) ? 1 : is_any(at(i), {")", ">", "]"}) ? -1 : 0;
      if (depth == 1 && is_hidden_type(i)) text += spell(std::exchange(spelled, i), i) + " ::";
    }
    return text + spell(spelled, end);
  }

  /// Blanks keep the lines and columns of diagnostics right.
  void erase(std::size_t first, std::size_t last) {
    for (std::size_t i = first; i <= last && i < tokens_.size(); ++i) {
      std::ranges::replace_if(replacements_[i] = at(i), [](char c) { return c != '\n'; }, ' ');
    }
  }

  /// Returns the last token it has dealt with.
  std::size_t visit(std::size_t i) {
    const std::string_view token = at(i);
    if (is_any(token, {";", "{", "}"})) end_statement(i);
    if (is_any(token, {"asm", "__asm", "__asm__"})) return replace_inline_ptx(i);
    if (token == "__launch_bounds__" && at(i + 1) == "(") return take_launch_bounds(i);
    if (is_any(token, {"__syncthreads", "__syncthreads_and", "__syncthreads_or", "__syncthreads_count"}) &&
        at(i + 1) == "(" && !is_any(at(i - 1), {"void", "int"}))
      replacements_[i] = text_of(token, '<', ++barriers_, '>');
    if (is_any(token, {"__builtin_memcpy", "__builtin_memset"}))  // The checks would not see these.
      replacements_[i] = token.substr(token.rfind('_') + 1);
    if (options_.marks_used_atomics && is_used_atomic(i))
      replacements_[i + 1] = "(::__cuspid::UsedAtomic() = ";
    if (is_any(token, {"__activemask", "coalesced_threads"})) result_.asks_for_active_lanes = true;
    if (token == "volatile") result_.uses_volatile = true;
    if (is_class_key(token) && !is_any(at(i - 1), {"<", ",", "enum"})) result_.defines_structs = true;
    if (token == "namespace") statement_.is_namespace = true;
    if (token == "cub" && at(i - 1) == "namespace") result_.has_cub = true;
    // After these marks it is an attribute already. GCC shows the checks no struct that a call passes.
    if (token == "__noinline__" && !is_any(at(i - 1), {"(", ",", ":", "["}))
      replacements_[i] = options_.for_checks ? "" : "__attribute__((noinline))";
    if (token == "extern") statement_.extern_keyword = i;
    if (token == "__shared__") statement_.shared_keyword = i;
    if (is_word(token) && at(i + 1) == "[" && at(i + 2) == "]") statement_.unsized_arrays.push_back(i);
    if (token == "__global__") {
      statement_.is_kernel = true;
      erase(i, i);
    }
    return statement_.is_kernel ? visit_kernel_head(i) : i;
  }

  [[nodiscard]] bool is_used_atomic(std::size_t i) const {
    const std::string_view name = at(i).substr(0, at(i).find('_'));
    if (!is_any(name, {"atomicAdd", "atomicSub", "atomicInc", "atomicDec", "atomicExch", "atomicCAS",
                       "atomicMin", "atomicMax", "atomicAnd", "atomicOr", "atomicXor"}) ||
        at(i + 1) != "(" || is_word(at(i - 1)) || is_any(at(i - 1), {"*", "&", ">", ":"}))
      return false;
    const std::size_t close = find(i + 2, {")"});
    return close > i + 2 && (is_any(at(i - 1), {"=", "[", "!"}) || is_any(at(i - 2), {"if", "while"}) ||
                             is_any(at(close + 1), {"=", "!", "<", ">", "+", "-", "*", "/", "%", "&"}));
  }

  /// The parameter list is the last parenthesis that follows a name; earlier ones belong to the return type.
  std::size_t visit_kernel_head(std::size_t i) {
    if (statement_.parameters && (at(i) == "requires" || (at(i - 1) == ")" && at(i) == "-"))) {
      statement_.parameters_are_final = true;
    }
    if (at(i) != "(") return i;
    const bool follows_name =
        at(i - 1) == ">" ||
        (is_word(at(i - 1)) && !is_any(at(i - 1), {"__attribute__", "noexcept", "throw"}));
    if (follows_name && !statement_.parameters_are_final) statement_.parameters = i;
    const std::size_t close = find(i + 1, {")"});
    for (; i < close; ++i) result_.uses_volatile |= at(i) == "volatile";
    return close;
  }

  std::size_t take_launch_bounds(std::size_t i) {
    const std::size_t close = find(i + 2, {")"});
    // A comma between angles that close is one of a template's arguments.
    std::size_t end = i + 1;
    std::ptrdiff_t angles = 0;
    do {
      const auto part = tokens_.begin() + static_cast<std::ptrdiff_t>(end);
      const auto stop = tokens_.begin() + static_cast<std::ptrdiff_t>(end = find(end + 1, {",", ")"}));
      angles += std::count(part, stop, "<") - std::count(part, stop, ">");
    } while (angles > 0 && end < close);
    statement_.max_block_size = spell(i + 2, angles > 0 ? find(i + 2, {",", ")"}) : end);
    erase(i, close);
    return close;
  }

  /// The call is an error only if it is compiled, so a header may hold PTX that the program does not use.
  std::size_t replace_inline_ptx(std::size_t i) {
    const std::size_t open = is_any(at(i + 1), {"volatile", "__volatile__"}) ? i + 2 : i + 1;
    if (at(open) != "(") return i;
    const std::size_t close = find(open + 1, {")"});
    const bool is_compiler_barrier = at(open + 1) == "\"\"" && is_any(at(open + 2), {":", ")"});
    if (is_compiler_barrier) {
      result_.uses_volatile = true;
    } else {
      erase(i, close);
      replacements_[i] = stand_in().value_or("__cuspid_inline_ptx()");
    }
    return close;
  }

  /// For PTX at the present place.
  [[nodiscard]] std::optional<std::string> stand_in() const {
    if (heads_.empty() || std::ranges::none_of(heads_.front(), is_library_namespace)) return std::nullopt;
    for (const auto& head : heads_) {
      if (std::string statement = stand_in_for(head); !statement.empty()) return statement;
    }
    return std::nullopt;
  }

  void end_statement(std::size_t i) {
    if (statement_.shared_keyword && statement_.extern_keyword && !statement_.unsized_arrays.empty()) {
      declare_dynamic_shared();
    } else if (statement_.shared_keyword) {
      replacements_[*statement_.shared_keyword] =
          "thread_local __attribute__((used))";  // Even if never written.
    }
    if (at(i) == "{" && statement_.parameters) mark_kernel(i);
    if (at(i) == "{" && (block_depth_ > 0 || !(statement_.is_namespace || at(i - 1).starts_with('"'))))
      ++block_depth_;
    if (at(i) == "}" && block_depth_ > 0) --block_depth_;
    if (at(i) == "{") heads_.push_back(std::span(tokens_).subspan(statement_.first, i - statement_.first));
    if (at(i) == "}" && !heads_.empty()) heads_.pop_back();
    statement_ = {.first = i + 1};
  }

  /// Whether the rest of the block may have `&name`, as opposed to `&name[i]`.
  [[nodiscard]] bool takes_address_of(std::size_t name) const {
    int depth = 0;
    for (std::size_t i = name + 1; i < tokens_.size() && depth >= 0; ++i) {
      depth += at(i) == "{" ? 1 : at(i) == "}" ? -1 : 0;
      if (at(i) != at(name) || at(i + 1) == "[") continue;
      std::size_t before = i - 1;
      while (at(before) == "(") --before;
      if (at(before) == "&") return true;
    }
    return false;
  }

  /// Each `name[]` becomes a reference to the block's dynamic shared memory. In a function it is a pointer
  /// where that means the same, since `[=]` cannot capture a reference to an array of unknown size.
  void declare_dynamic_shared() {
    const bool is_local = block_depth_ > 0;
    if (is_local) erase(*statement_.extern_keyword, *statement_.extern_keyword);
    replacements_[*statement_.shared_keyword] = is_local ? "" : "__thread";
    for (const std::size_t name : statement_.unsized_arrays) {
      const bool is_pointer = is_local && !takes_address_of(name);
      replacements_[name] = text_of(is_pointer ? "(*" : "(&", at(name), ')');
      if (is_pointer) erase(name + 1, name + 2);
      const std::size_t end = find(name, {",", ";"});
      if (end == tokens_.size()) return;
      const std::string binding =
          !is_local    ? " __asm__(\"__cuspid_dynamic_shared\")"
          : is_pointer ? text_of(" = static_cast<decltype(", at(name), ")>(__cuspid_dynamic_shared)")
                       : text_of(" = *static_cast<decltype(&", at(name), ")>(__cuspid_dynamic_shared)");
      replacements_[end] = text_of(binding, at(end));
    }
  }

  /// Makes the kernel's code refer to a record of its signature. That works for templates and overloads too,
  /// whose names could not be spelled here.
  void mark_kernel(std::size_t brace) {
    const std::size_t open = *statement_.parameters;
    replacements_[brace] = text_of("{ void __cuspid_signature", brace, spell_parameters(open),
                                   "; ::__cuspid::mark_kernel<decltype(__cuspid_signature", brace, "), (",
                                   statement_.max_block_size, ")>();");
    if (options_.for_checks) replacements_.merge(rewrite_subscripts(tokens_, open, brace));
  }

  std::string_view text_;
  std::vector<std::string_view> tokens_;
  Replacements replacements_;
  const RewriteOptions& options_;
  Statement statement_;
  std::vector<std::span<const std::string_view>> heads_;  // What comes before each open brace.
  unsigned block_depth_ = 0;  // Of braces other than those of namespaces and `extern "C"`.
  unsigned barriers_ = 0;
  Rewritten result_;
};

}  // namespace

Rewritten rewrite(std::string_view preprocessed, const RewriteOptions& options) {
  return Rewriter(preprocessed, options).run();
}

}  // namespace cuspid::cpu
