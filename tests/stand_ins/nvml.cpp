// A stand-in for NVML: two GPUs, of which the second has one MIG instance and lacks most features.
// Every answer is distinct, so that a test sees which function and field a value came from.

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <strings.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <initializer_list>

struct nvmlDevice_st {
  const char* uuid;
  const char* bus_id;
};

namespace {

using Gpu = nvmlDevice_t;
using Status = nvmlReturn_t;

nvmlDevice_st gpus[] = {{"GPU-00000000-1111-2222-3333-444444444444", "00000001:C1:02.0"},
                        {"GPU-aaaaaaaa-1111-2222-3333-444444444444", "00000000:02:00.0"},
                        {"MIG-bbbbbbbb-1111-2222-3333-444444444444", ""}};

int started_in = 0;
int open_event_sets = 0;
unsigned long long pending_events = 0;
nvmlEnableState_t persistence = NVML_FEATURE_DISABLED;
unsigned pending_mig_mode = 0;
unsigned fan_speeds[] = {30, 31};
unsigned long long counter = 1ULL << 63;
bool is_bound_to_cpus = false;

template <class T, class Value>
Status answer(T* out, Value value) {
  if (started_in != getpid()) return NVML_ERROR_UNINITIALIZED;
  *out = static_cast<T>(value);
  return NVML_SUCCESS;
}

template <class T, class Value>
Status first_only(Gpu gpu, T* out, Value value) {
  return gpu == gpus ? answer(out, value) : NVML_ERROR_NOT_SUPPORTED;
}

template <class T>
Status versioned(T* out, const T& value) {
  return out->version == value.version ? answer(out, value) : NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
}

Status text(char* out, unsigned size, const char* value) {
  if (std::strlen(value) >= size) return NVML_ERROR_INSUFFICIENT_SIZE;
  std::snprintf(out, size, "%s", value);
  return NVML_SUCCESS;
}

template <class T>
Status list(unsigned* count, T* out, std::initializer_list<T> items, Status when_short) {
  const bool fits = *count >= items.size();
  *count = items.size();
  if (!fits) return when_short;
  for (const T& item : items) *out++ = item;
  return NVML_SUCCESS;
}

Status find(Gpu* out, const char* nvmlDevice_st::* key, const char* wanted) {
  for (nvmlDevice_st& gpu : gpus) {
    if (strcasecmp(gpu.*key, wanted) == 0) return answer(out, &gpu);
  }
  return NVML_ERROR_NOT_FOUND;
}

/// Takes the lowest pending event, or waits out the timeout.
unsigned long long next_event(unsigned timeout_ms) {
  const unsigned long long event = pending_events & -pending_events;
  pending_events ^= event;
  if (event == 0) usleep(1000 * timeout_ms);
  return event;
}

}  // namespace

#define VALUE(name, type, ...) \
  Status nvmlDevice##name(Gpu gpu, type* out) { return first_only(gpu, out, __VA_ARGS__); }
#define INDEXED(name, index_type, value) \
  Status nvmlDevice##name(Gpu gpu, index_type index, unsigned* out) { return first_only(gpu, out, value); }
#define STRUCT(name, type, ...) \
  Status nvmlDevice##name(Gpu, type* out) { return versioned(out, {__VA_ARGS__}); }
#define TEXT(name, value)                                                       \
  Status nvmlDevice##name([[maybe_unused]] Gpu gpu, char* out, unsigned size) { \
    return text(out, size, value);                                              \
  }

extern "C" {

// The real library lacks these, so a test that calls one knows that it has the stand-in.
int standInOpenEventSets() { return open_event_sets; }
int standInIsBoundToCpus() { return is_bound_to_cpus ? 1 : 0; }

Status nvmlInit_v2() { return started_in = getpid(), NVML_SUCCESS; }
Status nvmlInitWithFlags(unsigned) { return nvmlInit_v2(); }
const char* nvmlErrorString(Status status) {
  return status == NVML_ERROR_NOT_SUPPORTED ? "Not Supported" : "Failed";
}

Status nvmlSystemGetCudaDriverVersion(int* out) { return answer(out, 13020); }
Status nvmlSystemGetDriverVersion(char* out, unsigned size) { return text(out, size, "595.08.01"); }
Status nvmlSystemGetNVMLVersion(char* out, unsigned size) { return text(out, size, "13.595.08.01"); }
Status nvmlSystemGetDriverBranch(nvmlSystemDriverBranchInfo_t* out, unsigned) {
  return versioned(out, {nvmlSystemDriverBranchInfo_v1, "r595_00"});
}
Status nvmlSystemGetProcessName(unsigned pid, char* out, unsigned size) {
  return pid == 71 ? text(out, size, "/opt/caf\xc3\xa9 x/train") : NVML_ERROR_NOT_FOUND;
}

Status nvmlDeviceGetCount_v2(unsigned* out) { return answer(out, 2); }
Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Gpu* out) {
  return index < 2 ? answer(out, gpus + index) : NVML_ERROR_INVALID_ARGUMENT;
}
Status nvmlDeviceGetHandleByUUID(const char* uuid, Gpu* out) { return find(out, &nvmlDevice_st::uuid, uuid); }
Status nvmlDeviceGetHandleByPciBusId_v2(const char* id, Gpu* out) {
  return find(out, &nvmlDevice_st::bus_id, id);
}
Status nvmlDeviceGetIndex(Gpu gpu, unsigned* out) { return answer(out, gpu - gpus); }
Status nvmlDeviceGetArchitecture(Gpu gpu, unsigned* out) { return answer(out, gpu == gpus ? 9 : 7); }
Status nvmlDeviceGetCudaComputeCapability(Gpu, int* major, int* minor) {
  return *major = 9, answer(minor, 1);
}

TEXT(GetUUID, gpu->uuid)
TEXT(GetName, "Stand-in")
TEXT(GetSerial, "S123")
TEXT(GetInforomImageVersion, "image")
TEXT(GetBoardPartNumber, "part")
VALUE(GetBrand, nvmlBrandType_t, NVML_BRAND_TESLA)
VALUE(GetModuleId, unsigned, 101)
VALUE(GetMinorNumber, unsigned, 102)
VALUE(GetNumaNodeId, unsigned, 103)
VALUE(GetInforomConfigurationChecksum, unsigned, 104)
VALUE(GetMaxPcieLinkGeneration, unsigned, 4)
VALUE(GetGpuMaxPcieLinkGeneration, unsigned, 5)
VALUE(GetCurrPcieLinkGeneration, unsigned, 3)
VALUE(GetMaxPcieLinkWidth, unsigned, 16)
VALUE(GetCurrPcieLinkWidth, unsigned, 8)
VALUE(GetPcieReplayCounter, unsigned, 105)
VALUE(GetNumFans, unsigned, 2)
VALUE(GetDisplayMode, nvmlEnableState_t, 1)
VALUE(GetDisplayActive, nvmlEnableState_t, 0)
VALUE(GetPersistenceMode, nvmlEnableState_t, persistence)
VALUE(GetCurrentClocksEventReasons, unsigned long long,
      nvmlClocksEventReasonGpuIdle | nvmlClocksEventReasonSwPowerCap)
VALUE(GetSupportedClocksEventReasons, unsigned long long, nvmlClocksEventReasonAll)
VALUE(GetSupportedEventTypes, unsigned long long, nvmlEventTypeAll)
VALUE(GetC2cModeInfoV, nvmlC2cModeInfo_v1_t, nvmlC2cModeInfo_v1_t{1})
VALUE(GetAttributes_v2, nvmlDeviceAttributes_t, nvmlDeviceAttributes_t{1, 2, 3, 4, 5, 6, 7, 8, 9})
VALUE(GetBAR1MemoryInfo, nvmlBAR1Memory_t, nvmlBAR1Memory_t{30, 20, 10})
VALUE(GetUtilizationRates, nvmlUtilization_t, nvmlUtilization_t{61, 62})
VALUE(GetDynamicPstatesInfo, nvmlGpuDynamicPstatesInfo_t, nvmlGpuDynamicPstatesInfo_t{0, {{1, 2, 3, 4}}})
INDEXED(GetPcieThroughput, nvmlPcieUtilCounter_t, index == NVML_PCIE_UTIL_RX_BYTES ? 106 : 107)
INDEXED(GetMaxClockInfo, nvmlClockType_t, 2000 + index)
INDEXED(GetMaxCustomerBoostClock, nvmlClockType_t, 3000 + index)
INDEXED(GetFanSpeed_v2, unsigned, fan_speeds[index])
INDEXED(GetTargetFanSpeed, unsigned, 40 + index)
INDEXED(GetFanControlPolicy_v2, unsigned, fan_speeds[index] != 30 + index)
INDEXED(GetNvLinkVersion, unsigned, index == 0 ? NVML_NVLINK_VERSION_2_2 : NVML_NVLINK_VERSION_4_0)
STRUCT(GetMemoryInfo_v2, nvmlMemory_v2_t, nvmlMemory_v2, 1ULL << 36, 1, 2, 3)
STRUCT(GetAddressingMode, nvmlDeviceAddressingMode_t, nvmlDeviceAddressingMode_v1,
       NVML_DEVICE_ADDRESSING_MODE_ATS)
STRUCT(GetRepairStatus, nvmlRepairStatus_t, nvmlRepairStatus_v1, 0, 1)
STRUCT(GetPciInfoExt, nvmlPciInfoExt_t, nvmlPciInfoExt_v1, 1, 0xc1, 2, 0x233010de, 0x16c110de, 3, 4,
       "00000001:C1:02.0")
STRUCT(GetClockOffsets, nvmlClockOffset_t, nvmlClockOffset_v1, out->type, out->pstate,
       10 * int{out->type} + out->pstate, -5, 500)
STRUCT(GetTemperatureV, nvmlTemperature_t, nvmlTemperature_v1, out->sensorType, 45)
STRUCT(GetMarginTemperature, nvmlMarginTemperature_t, nvmlMarginTemperature_v1, -2)
STRUCT(GetFanSpeedRPM, nvmlFanSpeedInfo_t, nvmlFanSpeedInfo_v1, out->fan, 1500 + out->fan)
STRUCT(GetCoolerInfo, nvmlCoolerInfo_t, nvmlCoolerInfo_v1, 0, NVML_THERMAL_COOLER_SIGNAL_VARIABLE,
       NVML_THERMAL_COOLER_TARGET_GPU_RELATED)

Status nvmlDeviceGetInforomVersion(Gpu, nvmlInforomObject_t part, char* out, unsigned size) {
  return std::snprintf(out, size, "v%d", part), NVML_SUCCESS;
}
Status nvmlDeviceValidateInforom(Gpu gpu) {
  return gpu == gpus ? NVML_SUCCESS : NVML_ERROR_CORRUPTED_INFOROM;
}
Status nvmlDeviceGetLastBBXFlushTime(Gpu, unsigned long long* when, unsigned long* duration) {
  return *when = 108, answer(duration, 109);
}

Status nvmlDeviceGetPerformanceState(Gpu gpu, nvmlPstates_t* out) {
  return answer(out, gpu == gpus ? NVML_PSTATE_2 : NVML_PSTATE_UNKNOWN);
}
Status nvmlDeviceGetSupportedPerformanceStates(Gpu, nvmlPstates_t* out, unsigned bytes) {
  for (unsigned i = 0; i < bytes / sizeof *out; ++i)
    out[i] = i < 2 ? nvmlPstates_t(8 * i) : NVML_PSTATE_UNKNOWN;
  return NVML_SUCCESS;
}
Status nvmlDeviceGetClock(Gpu, nvmlClockType_t type, nvmlClockId_t id, unsigned* out) {
  return answer(out, 1000 + 10 * type + id);
}
Status nvmlDeviceGetMinMaxClockOfPState(Gpu, nvmlClockType_t type, nvmlPstates_t state, unsigned* least,
                                        unsigned* most) {
  return *least = 200 + type, answer(most, 900 + state);
}
Status nvmlDeviceGetAutoBoostedClocksEnabled(Gpu, nvmlEnableState_t* now, nvmlEnableState_t* by_default) {
  return *now = NVML_FEATURE_ENABLED, answer(by_default, 0);
}
Status nvmlDeviceGetComputeRunningProcesses_v3(Gpu gpu, unsigned* count, nvmlProcessInfo_t* out) {
  constexpr Status too_short = NVML_ERROR_INSUFFICIENT_SIZE;
  if (gpu == gpus) return list(count, out, {{71, 1ULL << 33, ~0U, ~0U}, {72, 5, ~0U, ~0U}}, too_short);
  return gpu == gpus + 1 ? list(count, out, {}, too_short) : list(count, out, {{73, 6, 7, 8}}, too_short);
}

Status nvmlDeviceGetTemperatureThreshold(Gpu, nvmlTemperatureThresholds_t which, unsigned* out) {
  return answer(out, 80 + which);
}
Status nvmlDeviceGetThermalSettings(Gpu, unsigned sensor, nvmlGpuThermalSettings_t* out) {
  return answer(out, nvmlGpuThermalSettings_t{
                         1, {{NVML_THERMAL_CONTROLLER_ADT7473S, -40, 127, 50, nvmlThermalTarget_t(sensor)}}});
}
Status nvmlDeviceGetMinMaxFanSpeed(Gpu, unsigned* least, unsigned* most) {
  return *least = 20, answer(most, 100);
}

Status nvmlDeviceGetCpuAffinityWithinScope(Gpu, unsigned words, unsigned long* out,
                                           nvmlAffinityScope_t scope) {
  std::memset(out, 0, words * sizeof *out);
  if (words > 1 && scope == NVML_AFFINITY_SCOPE_SOCKET) out[1] = 1UL << 63;
  return answer(out, 0b101);
}
Status nvmlDeviceGetMemoryAffinity(Gpu, unsigned words, unsigned long* out, nvmlAffinityScope_t) {
  std::memset(out, 0, words * sizeof *out);
  return answer(out, 0b10);
}
Status nvmlSystemGetTopologyGpuSet(unsigned cpu, unsigned* count, Gpu* out) {
  return cpu == 0 ? list(count, out, {gpus, gpus + 1}, NVML_SUCCESS) : list(count, out, {}, NVML_SUCCESS);
}
Status nvmlDeviceGetTopologyNearestGpus(Gpu, nvmlGpuTopologyLevel_t level, unsigned* count, Gpu* out) {
  return level >= NVML_TOPOLOGY_NODE ? list(count, out, {gpus + 1}, NVML_SUCCESS)
                                     : list(count, out, {}, NVML_SUCCESS);
}
Status nvmlDeviceGetTopologyCommonAncestor(Gpu, Gpu, nvmlGpuTopologyLevel_t* out) {
  return answer(out, NVML_TOPOLOGY_NODE);
}
Status nvmlDeviceGetP2PStatus(Gpu, Gpu, nvmlGpuP2PCapsIndex_t ability, nvmlGpuP2PStatus_t* out) {
  return answer(out, ability);
}
Status nvmlDeviceGetNvLinkState(Gpu, unsigned link, nvmlEnableState_t* out) { return answer(out, link); }

Status nvmlDeviceIsMigDeviceHandle(Gpu gpu, unsigned* out) { return answer(out, gpu == gpus + 2); }
Status nvmlDeviceGetMaxMigDeviceCount(Gpu gpu, unsigned* out) { return answer(out, gpu == gpus + 1 ? 7 : 0); }
Status nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Gpu, Gpu* out) { return answer(out, gpus + 1); }
Status nvmlDeviceGetMigDeviceHandleByIndex(Gpu, unsigned index, Gpu* out) {
  return index == 3 ? answer(out, gpus + 2) : NVML_ERROR_NOT_FOUND;
}
Status nvmlDeviceGetMigMode(Gpu gpu, unsigned* now, unsigned* pending) {
  return *now = gpu != gpus, answer(pending, pending_mig_mode);
}

// Field n below 8 has the value type n - 1.
Status nvmlDeviceGetFieldValues(Gpu, int count, nvmlFieldValue_t* fields) {
  const nvmlValue_t values[] = {{.dVal = 1.5},  {.uiVal = ~0U}, {.ulVal = 3}, {.ullVal = counter},
                                {.sllVal = -5}, {.siVal = -6},  {.usVal = 7}};
  if (count < 1) return NVML_ERROR_INVALID_ARGUMENT;
  for (nvmlFieldValue_t* field = fields; field != fields + count; ++field) {
    *field = {field->fieldId, field->scopeId, 110, 111, NVML_VALUE_TYPE_UNSIGNED_INT,
              NVML_SUCCESS,   {.uiVal = 2}};
    if (field->fieldId - 1 < 7) {
      field->valueType = nvmlValueType_t(field->fieldId - 1);
      field->value = values[field->valueType];
    } else if (field->fieldId != NVML_FI_DEV_NVLINK_LINK_COUNT) {
      field->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
    }
  }
  return NVML_SUCCESS;
}

Status nvmlDeviceClearFieldValues(Gpu, int, nvmlFieldValue_t* fields) {
  return answer(&counter, fields->scopeId);
}
Status nvmlDeviceSetCpuAffinity(Gpu) { return answer(&is_bound_to_cpus, true); }
Status nvmlDeviceClearCpuAffinity(Gpu) { return answer(&is_bound_to_cpus, false); }
Status nvmlDeviceSetPersistenceMode(Gpu gpu, nvmlEnableState_t mode) {
  return gpu == gpus ? answer(&persistence, mode) : NVML_ERROR_NO_PERMISSION;
}
Status nvmlDeviceSetFanSpeed_v2(Gpu, unsigned fan, unsigned speed) {
  return speed <= 100 ? answer(fan_speeds + fan, speed) : NVML_ERROR_INVALID_ARGUMENT;
}
Status nvmlDeviceSetDefaultFanSpeed_v2(Gpu, unsigned fan) { return answer(fan_speeds + fan, 30 + fan); }
Status nvmlDeviceSetMigMode(Gpu gpu, unsigned mode, Status* activation) {
  return pending_mig_mode = mode, answer(activation, gpu == gpus ? NVML_SUCCESS : NVML_ERROR_IN_USE);
}

// Each type of event happens once after it is registered.
Status nvmlEventSetCreate(nvmlEventSet_t* out) {
  return *out = reinterpret_cast<nvmlEventSet_t>(gpus), answer(&open_event_sets, open_event_sets + 1);
}
Status nvmlEventSetFree(nvmlEventSet_t) { return answer(&open_event_sets, open_event_sets - 1); }
Status nvmlDeviceRegisterEvents(Gpu gpu, unsigned long long types, nvmlEventSet_t) {
  return first_only(gpu, &pending_events, types);
}
Status nvmlEventSetWait_v2(nvmlEventSet_t, nvmlEventData_t* out, unsigned timeout_ms) {
  *out = {gpus, next_event(timeout_ms), 79, 1, 2};
  return out->eventType != 0 ? NVML_SUCCESS : NVML_ERROR_TIMEOUT;
}
Status nvmlSystemEventSetCreate(nvmlSystemEventSetCreateRequest_t* request) {
  ++open_event_sets;
  return versioned(request,
                   {nvmlSystemEventSetCreateRequest_v1, reinterpret_cast<nvmlSystemEventSet_t>(gpus)});
}
Status nvmlSystemEventSetFree(nvmlSystemEventSetFreeRequest_t*) { return nvmlEventSetFree(nullptr); }
Status nvmlSystemRegisterEvents(nvmlSystemRegisterEventRequest_t* request) {
  return answer(&pending_events, request->eventTypes);
}
Status nvmlSystemEventSetWait(nvmlSystemEventSetWaitRequest_t* request) {
  for (request->numEvent = 0; request->numEvent < request->dataSize; ++request->numEvent) {
    const unsigned long long event = next_event(request->numEvent == 0 ? request->timeoutms : 0);
    if (event == 0) break;
    request->data[request->numEvent] = {event, 0x0001c102};
  }
  return request->numEvent != 0 ? NVML_SUCCESS : NVML_ERROR_TIMEOUT;
}

}  // extern "C"
