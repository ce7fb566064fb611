#pragma once

#include <cstddef>
#include <cstdint>

#include "cuspid/data_type.hpp"

namespace cuspid {

/// The type of one channel of a texture element. The values are those of CUarray_format.
enum class ArrayFormat : std::uint8_t {
  uint8 = 0x01,
  uint16 = 0x02,
  uint32 = 0x03,
  int8 = 0x08,
  int16 = 0x09,
  int32 = 0x0a,
  float16 = 0x10,
  float32 = 0x20,
};

/// What one element of an array or texture holds.
struct CUSPID_API ElementFormat {
  ArrayFormat format = ArrayFormat::float32;
  int num_channels = 1;  ///< 1, 2 or 4.

  /// Throws std::invalid_argument.
  void validate() const;
  [[nodiscard]] DataType channel_type() const;
  [[nodiscard]] std::size_t size_bytes() const { return channel_type().size() * num_channels; }

  /// Throws TypeMismatch unless `data` is the channels' type, plain bytes, or one whole element packed into
  /// an unsigned or complex number. Data of unknown type passes.
  void check_data_type(DataType data) const;
};

}  // namespace cuspid
