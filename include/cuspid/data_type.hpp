#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "cuspid/export.hpp"

namespace cuspid {

/// The type of an array's elements, in DLPack's terms.
struct CUSPID_API DataType {
  /// DLPack's codes. Those not named here, such as the 8-bit floats, keep their numbers.
  enum class Kind : std::uint8_t {
    signed_integer = 0,
    unsigned_integer = 1,
    floating = 2,
    opaque = 3,  ///< Not a number that a device can read: a record, a date, the other byte order.
    bfloat = 4,
    complex = 5,
    boolean = 6,
    unknown = 255,
  };

  Kind kind = Kind::unknown;
  std::uint8_t bits = 0;
  std::uint16_t lanes = 1;

  /// Unknown unless T is one of the language's own number types.
  template <class T>
  static constexpr DataType of() noexcept {
    if constexpr (!std::is_arithmetic_v<T> || sizeof(T) > 8 || std::same_as<T, char>) {
      return {};
    } else {
      return {std::same_as<T, bool>    ? Kind::boolean
              : std::floating_point<T> ? Kind::floating
              : std::is_signed_v<T>    ? Kind::signed_integer
                                       : Kind::unsigned_integer,
              8 * sizeof(T)};
    }
  }

  /// By NumPy's or ml_dtypes' name, such as "float32" or "bfloat16".
  static std::optional<DataType> named(std::string_view name) noexcept;
  [[nodiscard]] std::string name() const;

  [[nodiscard]] constexpr bool is_known() const noexcept { return kind != Kind::unknown; }
  /// In bytes; 0 if the type does not say.
  [[nodiscard]] constexpr std::size_t size() const noexcept { return std::size_t{bits} * lanes / 8; }

  bool operator==(const DataType&) const = default;
};

}  // namespace cuspid
