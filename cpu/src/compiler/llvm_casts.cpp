#include "compiler/llvm_casts.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "common/text.hpp"

namespace cuspid::cpu {
namespace {

constexpr int long_double_bits = std::numeric_limits<long double>::digits == 64 ? 80 : 128;

struct Conversion {
  char sign;
  int from_bits, to_bits;

  [[nodiscard]] std::string suffix() const {
    return text_of("fpto", sign, "i.sat.i", to_bits, ".f", from_bits);
  }
  [[nodiscard]] const char* real() const {
    return from_bits == 32 ? "float" : from_bits == 64 ? "double" : from_bits == 80 ? "x86_fp80" : "fp128";
  }

  /// An instruction of the GPU gives 32 or 64 bits.
  [[nodiscard]] Conversion widened() const { return {sign, from_bits, std::max(to_bits, 32)}; }

  [[nodiscard]] std::string definition() const {
    const std::string wide = text_of('i', widened().to_bits), result = text_of('i', to_bits);
    const char* of_nan = to_bits == 128    ? "-170141183460469231731687303715884105728"
                         : to_bits == 64   ? "-9223372036854775808"
                         : from_bits >= 64 ? "-2147483648"
                                           : "0";
    return text_of("define internal ", result, " @__cuspid.", suffix(), '(', real(), " %x) alwaysinline {\n",
                   "  %saturated = call ", wide, " @llvm.", widened().suffix(), '(', real(), " %x)\n",
                   "  %is_nan = fcmp uno ", real(), " %x, %x\n", "  %wide = select i1 %is_nan, ", wide, ' ',
                   of_nan, ", ", wide, " %saturated\n", "  %result = ", to_bits < 32 ? "trunc " : "bitcast ",
                   wide, " %wide to ", result, '\n', "  ret ", result, " %result\n}\n");
  }
};

}  // namespace

std::string with_gpu_conversions(std::string_view llvm_ir) {
  std::map<std::string, Conversion, std::less<>> conversions;
  for (const char sign : {'s', 'u'}) {
    for (const int from_bits : {32, 64, long_double_bits}) {
      for (const int to_bits : {8, 16, 32, 64, 128}) {
        const Conversion conversion{sign, from_bits, to_bits};
        conversions.emplace(conversion.suffix(), conversion);
      }
    }
  }
  constexpr std::string_view prefix = "@llvm.";
  std::string result;
  for (std::string_view line; !llvm_ir.empty(); llvm_ir.remove_prefix(line.size())) {
    line = llvm_ir.substr(0, std::min(llvm_ir.find('\n'), llvm_ir.size() - 1) + 1);
    const std::size_t name = std::min(line.find(prefix), line.size()),
                      suffix = std::min(name + prefix.size(), line.size());
    if (!conversions.contains(line.substr(suffix, line.find('(', suffix) - suffix)) ||
        line.starts_with('@')) {
      result += line;
    } else if (!line.starts_with("declare ")) {
      result.append(line.substr(0, name)).append("@__cuspid.").append(line.substr(suffix));
    }
  }
  for (const auto& [suffix, conversion] : conversions) {
    result += text_of("declare i", conversion.to_bits, ' ', prefix, suffix, '(', conversion.real(), ")\n",
                      conversion.definition());
  }
  return result;
}

}  // namespace cuspid::cpu
