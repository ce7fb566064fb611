#include "signature/probe.hpp"

#include <algorithm>

#include "cuspid/native/text.hpp"
#include "os/demangle.hpp"
#include "signature/kernel_scan.hpp"
#include "signature/signature_text.hpp"
#include "signature/spelling.hpp"
#include "signature/type_table.hpp"

namespace cuspid::detail {
namespace {

// It must be valid C++11, and has only reserved names, which the user's macros leave alone.
//
// A name tells nothing of a struct or an enum, so each parameter also gets a number about the type at its
// core, without one pointer and any extents: size * 2^32 + alignment * 4 + 1 for a signed enum or 2 for an
// unsigned one. It is 0 for an incomplete type. These are enums, as a static constant would reach the code.
constexpr std::string_view probe_templates = R"(

#pragma nv_diag_suppress 114, 177, 821, 1215, 1444, 20012, 20199, 20200, 20283
#line 1 "cuspid's signature probe"
namespace _Cuspid {
typedef unsigned long long _U;
template <_U...> struct _N;
template <class _T> struct _Row { typedef _T _C; };
template <class _T, decltype(sizeof 0) _n> struct _Row<_T[_n]> : _Row<_T> {};
template <class _T> struct _Core : _Row<_T> {};
template <class _T> struct _Core<_T*> : _Row<_T> {};
template <class _T, bool = __is_enum(_T)> struct _Sign { enum : _U { _v }; };
template <class _T> struct _Sign<_T, true> { enum : _U { _v = (__underlying_type(_T))-1 > 0 ? 2 : 1 }; };
template <class _T, class = _T*> struct _Size { enum : _U { _v }; };
template <class _T> struct _Size<_T, decltype((_T*)sizeof(_T))> {
  enum : _U { _v = ((_U)sizeof(_T) << 32) + alignof(_T) * 4 + _Sign<_T>::_v };
};
template <class... _P> __device__ auto _describe(int, void (*)(_P...))
    -> void (*)(_N<0, _Size<typename _Core<_P>::_C>::_v...>*, _P...);
)";

bool mentions(std::span<const std::string> expressions, std::string_view word) {
  const auto is_letter = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  return std::ranges::any_of(expressions, [&](const std::string& text) {
    for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos; ++at) {
      if ((at == 0 || !is_letter(text[at - 1])) && !is_letter(text[at + word.size()])) return true;
    }
    return false;
  });
}

/// Gives `name` a meaning in case the scan was wrong. A qualified name finds it only if there is no other.
std::string stand_in_for(std::string_view name) {
  std::string open;
  std::string close;
  for (std::size_t end = 0; (end = name.find("::")) != std::string_view::npos; name.remove_prefix(end + 2)) {
    open.append("namespace ").append(name.substr(0, end)).append(" { ");
    close += '}';
  }
  return concat(open, "namespace _Cuspid_absent { enum { ", name, " }; } using namespace _Cuspid_absent;",
                close, '\n');
}

/// Removes the numbers from a lowered expression, which keeps it short enough for the demangler.
std::vector<std::uint64_t> take_numbers(std::string& symbol) {
  std::vector<std::uint64_t> numbers;
  const std::size_t first = symbol.find("Ly0E");
  if (first == std::string::npos) return numbers;
  std::size_t at = first + 4;
  while (symbol.compare(at, 2, "Ly") == 0 && symbol.find('E', at) != std::string::npos) {
    numbers.push_back(leading_number(std::string_view(symbol).substr(at + 2)).value_or(0));
    at = symbol.find('E', at) + 1;
  }
  symbol.erase(first + 4, at - first - 4);
  return numbers;
}

/// The parameters' types in a lowered expression; nothing if it did not describe a kernel.
std::optional<TypeList> probed_types(const std::string& symbol) {
  const std::string whole = os::demangle(symbol);
  const std::size_t start = whole.find("(_Cuspid::_N<");
  const std::size_t end = whole.rfind(")>");
  if (start == std::string::npos || end == std::string::npos || end < start) return std::nullopt;
  TypeList types = split_list(std::string_view(whole).substr(start + 1, end - start - 1));
  types.erase(types.begin());
  return types;
}

void define_core(std::string_view spelling, std::uint64_t number, Definitions& definitions) {
  if (spelling.ends_with('*')) {
    spelling.remove_suffix(1);
  } else if (const std::size_t row = spelling.rfind(" (*) ["); spelling.ends_with(']')) {
    spelling = spelling.substr(0, row);
  }
  remove_qualifiers(spelling);
  if (number == 0 || spelling.ends_with('*') || TypeTable::number(spelling)) return;
  Definition& definition = definitions[std::string(spelling)] = {number >> 32, (number & 0xFFFFFFFF) / 4};
  if (number % 4 != 0) definition.underlying = integer_spelling(definition.size, number % 4 == 1);
}

}  // namespace

SignatureProbe::SignatureProbe(std::span<const std::string_view> texts,
                               std::span<const std::string> name_expressions, bool is_for_nvrtc) {
  const std::set<std::string> names = scan_kernel_names(texts);
  subjects_.assign(names.begin(), names.end());
  name_count_ = names.size();
  std::ranges::copy_if(name_expressions, std::back_inserter(subjects_),
                       [&](const std::string& expression) { return !names.contains(expression); });
  if (subjects_.empty()) return;

  text_ = concat(probe_templates, "template <class> ",
                 is_for_nvrtc ? "__global__ void _is();" : "__device__ char _is;", "\n}\n");
  // A stand-in would make the user's own mention of the name ambiguous.
  for (const std::string& name : names) {
    if (!mentions(name_expressions, NameParts(name).base)) text_ += stand_in_for(name);
  }
  for (std::size_t i = 0; i < subjects_.size(); ++i) {
    // As _T is not known yet, a subject that is no single function merely selects the second overload.
    const std::string ask = concat("_Cuspid_ask", i);
    text_ +=
        concat("template <class _T> __device__ auto ", ask, "(_T _t) -> decltype(_Cuspid::_describe(_t, ",
               i < name_count_ ? "::" : "", subjects_[i], "));\n__device__ int ", ask, "(...);\n");
    expressions_.push_back(concat("&_Cuspid::_is<decltype(", ask, "(0))>"));
  }
}

bool SignatureProbe::appears_in(std::string_view log) const {
  return !text_.empty() &&
         (log.find("signature probe") != std::string_view::npos ||
          log.find("_Cuspid") != std::string_view::npos || log.find("ambiguous") != std::string_view::npos);
}

std::string SignatureProbe::signatures(const Symbols& symbols) const {
  SignatureUnit unit;
  for (std::size_t i = 0; i < expressions_.size(); ++i) {
    const auto lowered = symbols.find(expressions_[i]);
    if (lowered == symbols.end()) continue;
    std::string symbol = lowered->second;
    const std::vector<std::uint64_t> numbers = take_numbers(symbol);
    const auto types = probed_types(symbol);
    if (!types || types->size() != numbers.size()) continue;
    for (std::size_t k = 0; k < numbers.size(); ++k) define_core((*types)[k], numbers[k], unit.definitions);
    if (const auto known = symbols.find(subjects_[i]); known != symbols.end()) {
      unit.by_symbol[symbol_key(known->second)] = *types;
    } else {
      unit.by_name[subjects_[i]] = *types;
    }
  }
  return write_signatures(unit);
}

}  // namespace cuspid::detail
