#pragma once

#include <bit>
#include <cfloat>
#include <cstring>

#include "cuspid/argument.hpp"
#include "cuspid/parameter.hpp"

namespace cuspid::detail {

/// The arguments that reach one parameter by a plain store, with the result that pack_argument() gives.
/// Nearly all real ones do. Working this out once saves most of the cost of an argument.
class DirectStore {
 public:
  /// A store always writes this many bytes. Later parameters overwrite the excess.
  static constexpr std::size_t width = 8;

  explicit DirectStore(const Parameter& parameter) noexcept : offset_(parameter.offset) {
    using enum ParameterKind;
    using Kind = Argument::Kind;
    const auto bit = [](Kind kind) { return 1U << static_cast<unsigned>(kind); };
    const ParameterKind wanted = parameter.kind;
    if (wanted == floating && (parameter.size == 4 || parameter.size == 8)) {
      kinds_ = bit(Kind::floating);
      narrows_ = parameter.size == 4;
      mask_ = narrows_ ? ~std::uint64_t{0} >> 1 : 0;
      limit_ = std::bit_cast<std::uint64_t>(double{FLT_MAX});
    } else if (parameter.size <= width &&
               (wanted == unknown || wanted == integer || wanted == signed_integer ||
                wanted == unsigned_integer || wanted == pointer)) {
      kinds_ = bit(Kind::signed_integer) | bit(Kind::unsigned_integer) |
               (parameter.size == width ? bit(Kind::pointer) : 0);
      limit_ = (std::uint64_t{1} << (8 * parameter.size - 1)) - 1;
    }
  }

  /// False if the argument needs the full rules.
  bool try_store(const Argument& argument, std::byte* arguments) const noexcept {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &argument.bits, sizeof bits);
    if ((kinds_ >> static_cast<unsigned>(argument.kind) & 1U) == 0 || (bits & mask_) > limit_) [[unlikely]]
      return false;
    if (narrows_) bits = std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(bits)));
    std::memcpy(arguments + offset_, &bits, width);
    return true;
  }

 private:
  std::uint64_t mask_ = ~std::uint64_t{0};
  std::uint64_t limit_ = 0;
  std::uint32_t offset_;
  std::uint16_t kinds_ = 0;
  bool narrows_ = false;
};

}  // namespace cuspid::detail
