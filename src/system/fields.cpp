#include "system/nvml.hpp"

namespace cuspid::system {
namespace {

/// NVML refuses an empty list.
template <class Call>
std::vector<nvmlFieldValue_t> call_with_fields(Call& call, nvmlDevice_t device,
                                               const std::vector<FieldRequest>& fields) {
  std::vector<nvmlFieldValue_t> values;
  values.reserve(fields.size());
  for (const FieldRequest& field : fields) values.push_back({field.field_id, field.scope_id});
  if (!values.empty()) call(device, static_cast<int>(values.size()), values.data());
  return values;
}

FieldValue::Number to_number(const nvmlFieldValue_t& field) {
  if (field.nvmlReturn != NVML_SUCCESS) return {};  // Its type is then undefined.
  switch (field.valueType) {
    case NVML_VALUE_TYPE_DOUBLE: return field.value.dVal;
    case NVML_VALUE_TYPE_SIGNED_INT: return std::int64_t{field.value.siVal};
    case NVML_VALUE_TYPE_SIGNED_LONG_LONG: return std::int64_t{field.value.sllVal};
    case NVML_VALUE_TYPE_UNSIGNED_SHORT: return std::uint64_t{field.value.usVal};
    case NVML_VALUE_TYPE_UNSIGNED_INT: return std::uint64_t{field.value.uiVal};
    case NVML_VALUE_TYPE_UNSIGNED_LONG:
    case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG: return std::uint64_t{field.value.ullVal};
    default: fail<std::runtime_error>("field ", field.fieldId, " has the unknown type ", field.valueType);
  }
}

}  // namespace

FieldValue::Number FieldValue::value() const {
  nvml::check(static_cast<nvmlReturn_t>(status));
  return number;
}

std::vector<FieldValue> Device::get_field_values(const std::vector<FieldRequest>& fields) const {
  std::vector<FieldValue> values;
  for (const nvmlFieldValue_t& field : call_with_fields(CUSPID_NVML(DeviceGetFieldValues), handle_, fields))
    values.push_back({field.fieldId, field.scopeId, field.timestamp, field.latencyUsec, field.nvmlReturn,
                      to_number(field)});
  return values;
}

void Device::clear_field_values(const std::vector<FieldRequest>& fields) const {
  call_with_fields(CUSPID_NVML(DeviceClearFieldValues), handle_, fields);
}

}  // namespace cuspid::system
