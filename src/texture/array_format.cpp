#include "cuspid/array_format.hpp"

#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"

namespace cuspid {

void ElementFormat::validate() const {
  static_cast<void>(channel_type());
  if (num_channels != 1 && num_channels != 2 && num_channels != 4)
    fail<std::invalid_argument>("num_channels must be 1, 2 or 4, got ", num_channels);
}

DataType ElementFormat::channel_type() const {
  switch (format) {
    case ArrayFormat::uint8: return DataType::of<std::uint8_t>();
    case ArrayFormat::uint16: return DataType::of<std::uint16_t>();
    case ArrayFormat::uint32: return DataType::of<std::uint32_t>();
    case ArrayFormat::int8: return DataType::of<std::int8_t>();
    case ArrayFormat::int16: return DataType::of<std::int16_t>();
    case ArrayFormat::int32: return DataType::of<std::int32_t>();
    case ArrayFormat::float16: return {DataType::Kind::floating, 16};
    case ArrayFormat::float32: return DataType::of<float>();
  }
  fail<std::invalid_argument>("array format ", static_cast<int>(format), " is not one of ArrayFormat");
}

void ElementFormat::check_data_type(DataType data) const {
  using enum DataType::Kind;
  const DataType channel = channel_type();
  const bool is_packed_element =
      data.size() == size_bytes() &&
      (channel.kind == floating ? num_channels == 2 && data.kind == complex
                                : num_channels > 1 && data.kind == unsigned_integer);
  const bool is_bytes = data == DataType::of<std::uint8_t>() || data == DataType::of<std::int8_t>();
  if (data.is_known() && data != channel && !is_bytes && !is_packed_element) {
    fail<TypeMismatch>("the array holds ", channel.name(), ", but the data is ", data.name(),
                       "; convert it, or view it as uint8 to copy its bytes as they are");
  }
}

}  // namespace cuspid
