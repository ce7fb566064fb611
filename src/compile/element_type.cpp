#include "compile/element_type.hpp"

#include <utility>

namespace cuspid::detail {
namespace {

// Plain `char` is missing, as it is the way to ask for bytes of any kind.
constexpr std::pair<std::string_view, std::string_view> element_names[] = {
    {"float", "float32"},
    {"float2", "float32"},
    {"float3", "float32"},
    {"float4", "float32"},
    {"double", "float64"},
    {"double2", "float64"},
    {"__half", "float16"},
    {"__half2", "float16"},
    {"__nv_bfloat16", "bfloat16"},
    {"__nv_bfloat162", "bfloat16"},
    {"bool", "bool"},
    {"signed char", "int8"},
    {"unsigned char", "uint8"},
    {"short", "int16"},
    {"unsigned short", "uint16"},
    {"int", "int32"},
    {"int2", "int32"},
    {"int4", "int32"},
    {"unsigned int", "uint32"},
    {"long", "int64"},
    {"long long", "int64"},
    {"unsigned long", "uint64"},
    {"unsigned long long", "uint64"},
};

}  // namespace

DataType element_type(const Parameter& parameter) {
  std::string_view type = parameter.type;
  if (parameter.kind != ParameterKind::pointer || !type.ends_with('*')) return {};
  type.remove_suffix(1);
  for (const std::string_view qualifier : {" volatile", " const"}) {
    if (type.ends_with(qualifier)) type.remove_suffix(qualifier.size());
  }
  for (const auto& [in_cpp, name] : element_names) {
    if (in_cpp == type) return *DataType::named(name);
  }
  return {};
}

}  // namespace cuspid::detail
