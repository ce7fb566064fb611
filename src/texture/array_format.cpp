#include "cuspid/array_format.hpp"

#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"

namespace cuspid {

std::string NumberType::name() const {
  if (kind == 'b') return "bool";
  return concat(kind == 'u' ? "uint" : kind == 'i' ? "int" : kind == 'c' ? "complex" : "float", size * 8);
}

void ElementFormat::validate() const {
  static_cast<void>(channel_type());
  if (num_channels != 1 && num_channels != 2 && num_channels != 4)
    fail<std::invalid_argument>("num_channels must be 1, 2 or 4, got ", num_channels);
}

NumberType ElementFormat::channel_type() const {
  switch (format) {
    case ArrayFormat::uint8: return {'u', 1};
    case ArrayFormat::uint16: return {'u', 2};
    case ArrayFormat::uint32: return {'u', 4};
    case ArrayFormat::int8: return {'i', 1};
    case ArrayFormat::int16: return {'i', 2};
    case ArrayFormat::int32: return {'i', 4};
    case ArrayFormat::float16: return {'f', 2};
    case ArrayFormat::float32: return {'f', 4};
  }
  fail<std::invalid_argument>("array format ", static_cast<int>(format), " is not one of ArrayFormat");
}

void ElementFormat::check_data_type(NumberType data) const {
  const NumberType channel = channel_type();
  const bool is_packed_element = num_channels > 1 &&
                                 data == NumberType{channel.kind == 'f' ? 'c' : 'u', size_bytes()} &&
                                 (channel.kind != 'f' || num_channels == 2);
  if (data != channel && data != NumberType{'u', 1} && !is_packed_element) {
    fail<TypeMismatch>("the array holds ", channel.name(), ", but the data is ", data.name(),
                       "; convert it, or view it as uint8 to copy its bytes as they are");
  }
}

}  // namespace cuspid
