#include "compiler/host_source.hpp"

#include <algorithm>
#include <vector>

#include "compiler/initializers.hpp"

namespace cuspid::cpu {
namespace {

/// What __device__, __constant__ and __managed__ stand for in such a program.
constexpr std::string_view device_mark = "__cuspid_device";

class HostSourceRewriter {
 public:
  HostSourceRewriter(std::string_view text, const VariableNames& set_at_load)
      : source_(text),
        tokens_(user_tokens(text)),
        set_at_load_(set_at_load),
        program_{std::string(text), {}} {}

  ProgramWithHostCode run() && {
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (at(i) == device_mark) i = note_device_names(i);
      if (is_three(i, "<") && at(i - 1) != "operator") i = rewrite_launch(i);
    }
    std::string& text = program_.text;
    for (std::size_t mark = 0; (mark = text.find(device_mark, mark)) != std::string::npos;)
      std::fill_n(&text[mark], device_mark.size(), ' ');
    text = with_insertions(text, insertions_);
    return std::move(program_);
  }

 private:
  [[nodiscard]] std::string_view at(std::size_t i) const { return i < tokens_.size() ? tokens_[i] : ""; }
  [[nodiscard]] std::size_t offset_of(std::size_t i) const { return tokens_[i].data() - source_.data(); }

  /// Some editors put blanks between the three.
  [[nodiscard]] bool is_three(std::size_t i, std::string_view mark) const {
    return at(i) == mark && at(i + 1) == mark && at(i + 2) == mark;
  }

  /// The first token from `i` on that is in no further brackets and ends a statement or passes `is_wanted`.
  template <class Test>
  [[nodiscard]] std::size_t find(std::size_t i, Test is_wanted) const {
    for (int depth = 0; i < tokens_.size() && (depth > 0 || (at(i) != ";" && !is_wanted(i))); ++i)
      depth += is_any(at(i), {"(", "[", "{"}) ? 1 : is_any(at(i), {")", "]", "}"}) ? -1 : 0;
    return i;
  }

  /// Returns the last token that it has read.
  std::size_t note_device_names(std::size_t mark) {
    std::size_t first = mark, value_end = 0;
    while (!is_any(at(first - 1), {"", ";", "{", "}"})) --first;
    bool defines_variables = !is_any(at(first), {"extern", "template"}) && at(mark + 1) != "extern";
    return find(mark, [&](std::size_t i) {
      if (i < value_end) return false;
      defines_variables &= !is_function_name(i);
      if (is_word(at(i)) && (defines_variables || at(i + 1) != "(")) program_.device_names.emplace(at(i));
      if (defines_variables && set_at_load_.contains(at(i))) value_end = add_initializer(i);
      return at(i) == "{" && at(i - 1) != "=" && !is_class_key(at(i - 1)) && !is_class_key(at(i - 2));
    });
  }

  /// Unlike that of `Sphere ball(1.5f)`.
  [[nodiscard]] bool is_function_name(std::size_t i) const {
    return at(i) == "operator" ||
           (is_word(at(i)) && !is_any(at(i), {"alignas", "decltype", "sizeof"}) && at(i + 1) == "(" &&
            !may_hold_initial_value(tokens_, i + 1,
                                    find(i + 2, [&](std::size_t k) { return at(k) == ")"; })));
  }

  /// A twin takes any form of initial value. Returns the token that ends that value.
  std::size_t add_initializer(std::size_t name) {
    if (!is_any(at(name + 1), {"[", "=", "(", "{", ",", ";", "__attribute__"})) return name;
    int angles = 0;
    const std::size_t end = find(name, [&](std::size_t i) {
      angles += at(i) == "<" ? 1 : at(i) == ">" && angles > 0 ? -1 : 0;
      return at(i) == "," && angles == 0;
    });
    const std::size_t value = find(name,
                                   [&](std::size_t i) {
                                     return i == end || is_any(at(i), {"=", "{"}) ||
                                            (i == name + 1 && at(i) == "(");
                                   }),
                      last = find(end, [](std::size_t) { return false; });
    if (at(last) != ";") return last;
    insertions_[offset_of(last) + 1] +=
        text_of(" static void __cuspid_copy_twin", name, "() { static decltype(", at(name),
                ") __cuspid_twin ", on_one_line(std::span(tokens_).subspan(value, end - value)),
                "; ::__cuspid::copy_changes(__builtin_addressof(", at(name),
                "), __builtin_addressof(__cuspid_twin), sizeof __cuspid_twin); } __attribute__((constructor(",
                device_initializer_priority, "))) static void __cuspid_initialize", name,
                "() { ::__cuspid::initialize(\"", at(name), "\", __cuspid_copy_twin", name, "); }");
    return end;
  }

  /// `k<<<shape>>>(arguments)` becomes `k(arguments), __cuspid_launch(shape)`. Returns the last token of
  /// `>>>`.
  std::size_t rewrite_launch(std::size_t first) {
    const std::size_t end =
        find(first + 3, [&](std::size_t i) { return is_three(i, ">") && at(i + 3) == "("; });
    if (at(end) != ">") return end;
    const std::size_t close = find(end + 4, [&](std::size_t i) { return at(i) == ")"; });
    if (at(close) != ")") return close;
    insertions_[offset_of(close) + 1] = text_of(
        ", ::__cuspid_launch(", on_one_line(std::span(tokens_).subspan(first + 3, end - first - 3)), ')');
    for (std::size_t i = first; i < end + 3; ++i)
      std::fill_n(&program_.text[offset_of(i)], at(i).size(), ' ');
    return end + 2;
  }

  std::string_view source_;
  std::vector<std::string_view> tokens_;
  const VariableNames& set_at_load_;
  ProgramWithHostCode program_;
  Insertions insertions_;
};

}  // namespace

ProgramWithHostCode rewrite_host_source(std::string_view preprocessed, const VariableNames& set_at_load) {
  return HostSourceRewriter(preprocessed, set_at_load).run();
}

}  // namespace cuspid::cpu
