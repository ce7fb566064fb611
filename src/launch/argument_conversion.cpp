// The rules by which an argument becomes a parameter. docs/launching.md has them as a table.

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <optional>

#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "launch/packed_arguments.hpp"

namespace cuspid::detail {
namespace {

static_assert(std::endian::native == std::endian::little,
              "a narrow integer is stored as the start of a wide one");

using Kind = Argument::Kind;
__extension__ using Wide = __int128;  // Holds both int64_t and uint64_t.

/// Rounds to nearest even in a 16-bit format with this many exponent bits. Empty if a finite value is too
/// large.
std::optional<std::uint16_t> narrow_to_16_bits(double value, int exponent_bits) {
  const int fraction_bits = 15 - exponent_bits;
  const unsigned infinity = ((1U << exponent_bits) - 1) << fraction_bits;
  const unsigned sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(value)) return sign | infinity | (std::isnan(value) ? 1U << (fraction_bits - 1) : 0);
  const int lowest_exponent = 2 - (1 << (exponent_bits - 1));
  const int exponent = value == 0 ? lowest_exponent : std::max(std::ilogb(value), lowest_exponent);
  // The leading bit of the significand, and any carry from rounding, add into the exponent field.
  const auto significand =
      static_cast<unsigned>(std::nearbyint(std::ldexp(std::fabs(value), fraction_bits - exponent)));
  const unsigned magnitude =
      (static_cast<unsigned>(exponent - lowest_exponent) << fraction_bits) + significand;
  if (magnitude >= infinity) return std::nullopt;
  return sign | magnitude;
}

std::string wide_text(Wide value) {
  return value < 0 ? std::to_string(static_cast<std::int64_t>(value))
                   : std::to_string(static_cast<std::uint64_t>(value));
}

class Conversion {
 public:
  Conversion(const Argument& argument, const Parameter& parameter, std::byte* out, const std::string& kernel,
             std::size_t index)
      : argument_(argument), parameter_(parameter), out_(out), kernel_(kernel), index_(index) {}

  void run() const {
    switch (argument_.kind) {
      case Kind::raw: return from_bytes();
      case Kind::structure: return is_opaque() || is_16_bit_float() ? from_bytes() : refuse();
      case Kind::pointer: return from_pointer();
      case Kind::floating: return from_floating();
      default: return from_integer();
    }
  }

 private:
  [[nodiscard]] bool wants(ParameterKind kind) const { return parameter_.kind == kind; }
  [[nodiscard]] bool is_opaque() const {
    return wants(ParameterKind::unknown) || wants(ParameterKind::structure);
  }
  [[nodiscard]] bool is_floating() const {
    return wants(ParameterKind::floating) || wants(ParameterKind::bfloat16);
  }
  [[nodiscard]] bool is_16_bit_float() const { return is_floating() && parameter_.size == 2; }
  [[nodiscard]] bool sizes_agree() const { return argument_.size == parameter_.size; }
  [[nodiscard]] Wide integer() const {
    return argument_.kind == Kind::signed_integer ? Wide{static_cast<std::int64_t>(argument_.bits)}
                                                  : Wide{argument_.bits};
  }

  void write(std::uint64_t bits) const { std::memcpy(out_, &bits, parameter_.size); }

  void from_bytes() const {
    if (!sizes_agree()) refuse();
    std::memcpy(out_, argument_.bytes, argument_.size);
  }

  void from_pointer() const {
    if (parameter_.size != 8 || is_floating()) refuse();
    write(argument_.bits);
  }

  void from_integer() const {
    // Callers without a half type hand over its bits in an unsigned 16-bit integer.
    if (is_16_bit_float() && sizes_agree() && argument_.kind == Kind::unsigned_integer)
      return write(argument_.bits);
    if (is_floating()) {
      // Straight to float, as going through double would round twice.
      return write_floating(parameter_.size == 4 ? static_cast<float>(integer())
                                                 : static_cast<double>(integer()));
    }
    if (wants(ParameterKind::pointer) && argument_.kind == Kind::boolean) refuse();
    // An integer without a width may be the address inside a struct that wraps one pointer.
    const bool fills_struct = sizes_agree() || (argument_.size == 0 && parameter_.size == 8);
    if (parameter_.size > 8 || (wants(ParameterKind::structure) && !fills_struct)) refuse();
    write_integer(integer());
  }

  void from_floating() const {
    const double value = argument_.real;
    if (is_floating() || (is_opaque() && sizes_agree())) return write_floating(value);
    if (wants(ParameterKind::unknown) && argument_.size == 0 && parameter_.size == 8)
      return write_floating(value);
    if (is_opaque() || wants(ParameterKind::pointer) || parameter_.size > 8) refuse();
    if (value != std::trunc(value)) refuse();
    if (std::fabs(value) > 0x1p65) refuse_range("");
    write_integer(static_cast<Wide>(value));
  }

  void write_integer(Wide value) const {
    const Wide half = Wide{1} << (8 * parameter_.size - 1);
    const bool is_unsigned = wants(ParameterKind::unsigned_integer) || wants(ParameterKind::boolean);
    const Wide lowest = is_unsigned ? 0 : -half;
    const Wide highest =
        wants(ParameterKind::boolean) ? 1 : (wants(ParameterKind::signed_integer) ? half : 2 * half) - 1;
    if (value < lowest || value > highest)
      refuse_range(concat(" [", wide_text(lowest), ", ", wide_text(highest), "]"));
    write(static_cast<std::uint64_t>(value));
  }

  void write_floating(double value) const {
    if (parameter_.size == 8) return write(std::bit_cast<std::uint64_t>(value));
    if (parameter_.size == 4) {
      const auto narrow = static_cast<float>(value);
      if (std::isinf(narrow) && !std::isinf(value)) refuse_range(" of +-3.4028235e+38");
      return write(std::bit_cast<std::uint32_t>(narrow));
    }
    if (parameter_.size != 2) refuse();
    const bool is_brain = wants(ParameterKind::bfloat16);
    const auto bits = narrow_to_16_bits(value, is_brain ? 8 : 5);
    if (!bits) refuse_range(is_brain ? " of +-3.39e+38" : " of +-65504");
    write(*bits);
  }

  [[nodiscard]] std::string expected() const {
    const std::string size = concat(parameter_.size, "-byte ");
    if (!parameter_.type.empty()) return is_opaque() ? concat(size, parameter_.type) : parameter_.type;
    switch (parameter_.kind) {
      case ParameterKind::floating:
        return parameter_.size == 8 ? "double" : parameter_.size == 4 ? "float" : "__half";
      case ParameterKind::pointer: return "pointer";
      case ParameterKind::structure: return size + "struct";
      case ParameterKind::unknown: return size + "value of unknown type";
      default: return size + (parameter_.size == 8 ? "integer or pointer" : "integer");
    }
  }

  [[nodiscard]] std::string given() const {
    switch (argument_.kind) {
      case Kind::raw: return concat(argument_.size, " raw bytes");
      case Kind::structure: return concat("a struct of ", argument_.size, " bytes");
      case Kind::pointer: return "a pointer";
      case Kind::boolean: return argument_.bits != 0 ? "true" : "false";
      case Kind::floating: {
        std::array<char, 32> digits{};
        std::to_chars(digits.begin(), digits.end(), argument_.real);
        return concat("the floating-point number ", digits.data());
      }
      default: return "the integer " + wide_text(integer());
    }
  }

  [[nodiscard]] std::string problem() const {
    return concat("kernel '", kernel_, "', argument ", index_ + 1, ": expected ", expected(), ", got ",
                  given());
  }

  [[noreturn]] void refuse() const {
    const bool needs_width = is_opaque() && argument_.kind == Kind::floating && parameter_.size <= 8;
    const char* example = parameter_.size == 2 ? "np.float16" : "np.float32";
    fail<TypeMismatch>(problem(),
                       needs_width ? concat("; give it the parameter's own type, such as ", example) : "");
  }

  [[noreturn]] void refuse_range(const std::string& range) const {
    fail<std::overflow_error>(problem(), ", which is outside its range", range);
  }

  const Argument& argument_;
  const Parameter& parameter_;
  std::byte* out_;
  const std::string& kernel_;
  std::size_t index_;
};

}  // namespace

void pack_argument(const Argument& argument, const Parameter& parameter, std::byte* out,
                   const std::string& kernel, std::size_t index) {
  Conversion(argument, parameter, out, kernel, index).run();
}

}  // namespace cuspid::detail
