#include "cuspid/data_type.hpp"

#include "cuspid/native/text.hpp"

namespace cuspid {
namespace {

struct NamedDataType {
  std::string_view name;
  std::uint8_t code;
  std::uint8_t bits;

  [[nodiscard]] DataType type() const { return {static_cast<DataType::Kind>(code), bits}; }
};

// The codes are those of dlpack.h.
constexpr NamedDataType data_types[] = {
    {"float32", 2, 32},
    {"float64", 2, 64},
    {"float16", 2, 16},
    {"bfloat16", 4, 16},
    {"int8", 0, 8},
    {"int16", 0, 16},
    {"int32", 0, 32},
    {"int64", 0, 64},
    {"uint8", 1, 8},
    {"uint16", 1, 16},
    {"uint32", 1, 32},
    {"uint64", 1, 64},
    {"bool", 6, 8},
    {"complex64", 5, 64},
    {"complex128", 5, 128},
    {"float8_e3m4", 7, 8},
    {"float8_e4m3", 8, 8},
    {"float8_e4m3b11fnuz", 9, 8},
    {"float8_e4m3fn", 10, 8},
    {"float8_e4m3fnuz", 11, 8},
    {"float8_e5m2", 12, 8},
    {"float8_e5m2fnuz", 13, 8},
    {"float8_e8m0fnu", 14, 8},
};

}  // namespace

std::optional<DataType> DataType::named(std::string_view name) noexcept {
  for (const NamedDataType& row : data_types) {
    if (row.name == name) return row.type();
  }
  return std::nullopt;
}

std::string DataType::name() const {
  if (!is_known()) return "unknown";
  if (kind == Kind::opaque && bits == 0) return "non-numeric";
  const std::string vector = lanes == 1 ? "" : concat('x', lanes);
  for (const NamedDataType& row : data_types) {
    if (row.type() == DataType{kind, bits}) return std::string(row.name) + vector;
  }
  return concat("(DLPack code ", static_cast<int>(kind), ", ", int{bits}, " bits)", vector);
}

}  // namespace cuspid
