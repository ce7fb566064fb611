"""NVML. Its getters hide the size of their buffers and the version of their structs."""

from bindgen.calls import Rule, Table
from bindgen.rules import (
    fixed,
    length_of,
    listed,
    out,
    out_items,
    out_text,
    recipe,
    request,
    scalar,
    struct,
    versioned_struct,
)


def text(buffer: str, length: str, size: int | str) -> dict[str, Rule]:
    return {buffer: out_text(length), length: fixed(size)}


RULES: dict[str, dict[str, Rule]] = {
    # Text
    "SystemGet(Driver|NVML)Version|VgpuInstanceGetVmDriverVersion": text(
        "version", "length", "NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE"
    ),
    "SystemGetProcessName": text("name", "length", 1024),
    "DeviceGetName": text("name", "length", "NVML_DEVICE_NAME_V2_BUFFER_SIZE"),
    "DeviceGetSerial": text("serial", "length", "NVML_DEVICE_SERIAL_BUFFER_SIZE"),
    "DeviceGetUUID": text("uuid", "length", "NVML_DEVICE_UUID_V2_BUFFER_SIZE"),
    "DeviceGetBoardPartNumber": text("partNumber", "length", "NVML_DEVICE_PART_NUMBER_BUFFER_SIZE"),
    "DeviceGetInforom(Image)?Version": text("version", "length", "NVML_DEVICE_INFOROM_VERSION_BUFFER_SIZE"),
    "DeviceGetVbiosVersion": text("version", "length", "NVML_DEVICE_VBIOS_VERSION_BUFFER_SIZE"),
    "DeviceGetGspFirmwareVersion": {"version": out_text(64)},
    "DeviceGetPgpuMetadataString": text("pgpuMetadata", "bufferSize", 256),
    "VgpuTypeGet(Class|Name)": text("vgpuType(Class|Name)", "size", "NVML_VGPU_NAME_BUFFER_SIZE"),
    "VgpuTypeGetLicense": text("vgpuTypeLicenseString", "size", "NVML_GRID_LICENSE_BUFFER_SIZE"),
    "VgpuInstanceGet(VmID|UUID|MdevUUID)": text("vmId|uuid|mdevUuid", "size", "NVML_DEVICE_UUID_BUFFER_SIZE"),
    "VgpuInstanceGetGpuPciId": text("vgpuPciId", "length", "NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE"),
    "SystemGetDriverBranch": {
        "branchInfo": request(gives="branch"),
        "length": fixed("NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE"),
    },
    # Lists
    "SystemGetHicVersion": listed("hwbcEntries", "hwbcCount"),
    "SystemGetTopologyGpuSet|DeviceGetTopologyNearestGpus": listed("deviceArray", "count"),
    "UnitGetDevices": listed("devices", "deviceCount"),
    "DeviceGet(Memory|Cpu)Affinity.*": {"(node|cpu)Set": out_items("(node|cpu)SetSize")},
    "DeviceGetSupported(Memory|Graphics)Clocks": listed("clocksMHz", "count"),
    "DeviceGetSupportedPerformanceStates": {"pstates": out_items(16), "size": fixed(16 * 4)},
    ".*Get(Encoder|FBC)Sessions": listed("sessionInfos?", "sessionCount"),
    "DeviceGet.*RunningProcesses_v3": listed("infos", "infoCount"),
    "DeviceGetSamples": listed("samples", "sampleCount"),
    ".*GetAccountingPids": listed("pids", "count"),
    "DeviceGetRetiredPages(_v2)?": listed("addresses|timestamps", "pageCount"),
    "DeviceGetProcessUtilization": listed("utilization", "processSamplesCount"),
    "DeviceGet(Supported|Creatable|Active)Vgpus": listed("vgpuTypeIds|vgpuInstances", "vgpuCount"),
    "DeviceGetVgpu(Process)?Utilization": listed("utilizationSamples", "vgpu.*SamplesCount"),
    ".*InstancePossiblePlacements.*": listed("placements", "count"),
    # These two cannot be asked for the count. A GPU has at most 8 slices.
    "DeviceGetGpuInstances|GpuInstanceGetComputeInstances": listed("(gpu|compute)Instances", "count", 64),
    "Device(Get|Clear)FieldValues": {"valuesCount": length_of("values")},
    "DeviceGetFieldValues": {
        "values": recipe("FieldValues", options=(("@class", "FieldValue"),), takes="Any", gives="FieldValue")
    },
    "DeviceClearFieldValues": {
        "values": recipe("FieldValues", options=(("@class", "FieldValue"),), takes="Any")
    },
    # Structs that are results, with the fields that the caller chooses
    "DeviceGetHandleByUUIDV": {"uuid": request("type uuid", None, kind="UuidRequest")},
    "DeviceGetFanSpeedRPM": {"fanSpeed": request("fan", "speed")},
    "DeviceGetTemperatureV": {"temperature": request("sensorType=sensor_type", "temperature")},
    "DeviceGetMarginTemperature": {"marginTempInfo": request(gives="margin_temperature")},
    "DeviceGetClockOffsets": {"info": request("clock_type=type pstate")},
    "DeviceGet(PerformanceModes|CurrentClockFreqs)": {"perfModes|currentClockFreqs": request(gives="str")},
    "DeviceGetDramEncryptionMode": {"current|pending": request(gives="encryption_state")},
    "DeviceGetRunningProcessDetailList": {"plist": request("mode", grows="proc_array")},
    "DeviceGetProcessesUtilizationInfo": {
        "procesesUtilInfo": request("last_seen_time_stamp", grows="proc_util_array")
    },
    "DeviceGetSramUniqueUncorrectedEccErrorCounts": {"errorCounts": request(grows="entries")},
    "DeviceGetGpuFabricInfoV": {"gpuFabricInfo": request(classes="GpuFabricInfo_v3 GpuFabricInfo_v2")},
    "DeviceGetPlatformInfo": {"platformInfo": request(classes="PlatformInfo_v2 PlatformInfo_v1")},
    "DeviceGetNvLinkInfo": {"info": request(classes="NvLinkInfo_v2 NvLinkInfo_v1")},
    "DeviceGetGpuInstanceProfileInfo(ById)?V": {"info": request(classes="GpuInstanceProfileInfo_v3")},
    "DeviceGetConfComputeGpuAttestationReport": {"gpuAtstReport": request("nonce")},
    "SystemGetConfComputeKeyRotationThresholdInfo": {
        "pKeyRotationThrInfo": request(gives="attacker_advantage")
    },
    "DeviceGet(Pdi|Hostname_v1)": {"pdi|hostname": request(gives="value")},
    "DeviceGetUnrepairableMemoryFlag_v1": {
        "unrepairableMemoryStatus": request(gives="b_unrepairable_memory")
    },
    "DeviceGetCapabilities": {"caps": request(gives="cap_mask")},
    "DeviceReadWritePRM_v1": {"buffer": request("in_data", "out_data", kind="RegisterRequest")},
    "DeviceReadPRMCounters_v1": {"counterList": request("counters", "counters")},
    "EventSetWait_v2": {"data": request()},
    "EventSetWait_v3": {"params": request("timeout_ms")},
    "EventSetGet(ContextInfo|GpuOperationalEventContextLegacyXid)_v1": {"params": request("index")},
    "EventSetGetContextData_v1": {"params": request("index", kind="PayloadRequest")},
    "DeviceGetMemoryLimits_v1": {"limits": request(optional="name_space")},
    "DeviceGetAccountingStats_v2": {"stats": request(optional="pid")},
    "DeviceGetNvLinkTelemetrySamples_v1": {"samples": request(optional="telemetry_samples")},
    "SystemGetCPER_v1": {"cper": request(optional="cursor", grows="buffer")},
    "SystemEventSetCreate": {"request": request(gives="set")},
    "SystemEventSetFree": {"request": request("event_set=set", None)},
    "SystemRegisterEvents": {"request": request("event_types event_set=set", None)},
    "SystemEventSetWait": {
        "request": request(
            "event_set=set timeout_ms=timeoutms buffer_size=data_size", "data_", kind="EventRequest"
        )
    },
    ".*GetVgpuHeterogeneousMode": {"pHeterogeneousMode": request(gives="mode")},
    "VgpuInstanceGetPlacementId": {"pPlacement": request(gives="placement_id")},
    "VgpuInstanceGetRuntimeStateSize": {"pState": request(gives="size_")},
    "VgpuTypeGetMaxInstancesPerGpuInstance": {"pMaxInstance": request("vgpu_type_id", "max_instance_per_gi")},
    "DeviceGetVgpuType(Supported|Creatable)Placements": {
        "pPlacementList": request("mode", grows="placement_ids")
    },
    "GpuInstanceGetVgpuTypeCreatablePlacements": {
        "pCreatablePlacementInfo": request("vgpu_type_id", grows="placement_ids")
    },
    "GpuInstanceGetCreatableVgpus": {"pVgpus": request(grows="vgpu_type_ids")},
    "GpuInstanceGetActiveVgpus": {"pVgpuInstanceInfo": request(grows="vgpu_instances")},
    "DeviceGetVgpuInstancesUtilizationInfo": {"vgpuUtilInfo": request(grows="vgpu_util_array")},
    "DeviceGetVgpuProcessesUtilizationInfo": {
        "vgpuProcUtilInfo": request("last_seen_time_stamp", grows="vgpu_proc_util_array")
    },
    "VgpuInstanceGetMetadata|DeviceGetVgpuMetadata": {
        "(vgpu|pgpu)Metadata": request(kind="OpenEndedRequest", sources=("bufferSize",)),
        "bufferSize": fixed(0),
    },
    "GetVgpu(Compatibility|Version)": {
        "(vgpu|pgpu)Metadata": struct,
        "compatibilityInfo|supported|current": request(),
    },
    # Setters
    "DeviceSetDramEncryptionMode": {"dramEncryption": request("dram_encryption=encryption_state", None)},
    "DeviceSetPowerManagementLimit_v2": {"powerValue": request("power_scope power_value_mw", None)},
    "DeviceSetNvLinkDeviceLowPowerThreshold": {"info": request("threshold=low_pwr_threshold", None)},
    "DeviceSetHostname_v1": {"hostname": request("hostname=value", None)},
    "DeviceSetRusdSettings_v1": {"settings": request("poll_mask", None)},
    "SystemSetConfComputeKeyRotationThresholdInfo": {
        "pKeyRotationThrInfo": request("max_attacker_advantage", None)
    },
    ".*SetVgpuHeterogeneousMode": {"pHeterogeneousMode": request("mode", None)},
    "DeviceSetNvlinkBwModeAsync_v1": {"setBwModeAsync": request(optional="b_set_best bw_mode")},
    "Device(SetMemoryLimits|SetNvlinkNvleReady|LockNvlinkRemapTable|SetupNvlinkNvleEncryptionKey)_v1": {
        "limits|setNvleReady|remapTableLockInfo|encryptionKey": struct
    },
    "DeviceSetTemperatureThreshold": {"temp": scalar()},
    "DeviceSet(ClockOffsets|NvlinkBwMode)|GpuInstanceSetVgpuSchedulerState|DevicePowerSmoothing.*": {
        "info|setBwMode|pScheduler|profile|state": versioned_struct
    },
    "Device(ModifyDrainState|QueryDrainState|RemoveGpu_v2|DiscoverGpus)": {"pciInfo": struct},
    ".*Set(PowerMizerMode_v1|VgpuSchedulerState.*|VgpuVersion)": {
        "powerMizerMode|pSchedulerState|vgpuVersion": struct
    },
    # Other results
    "DeviceSetMigMode|DeviceOnSameBoard|DeviceIsMigDeviceHandle": {
        "activationStatus|onSameBoard|isMigDevice": out
    },
    ".*GetEncoderStats": {"averageFps|averageLatency": out},
}

_HEALTH = "NVML_GPU_FABRIC_HEALTH_MASK"

# The enums that the header spells as families of macros.
MACRO_ENUMS = {
    "AdaptiveClockingInfoStatus": "NVML_ADAPTIVE_CLOCKING_INFO_STATUS_(.*)",
    "AffinityScope": "NVML_AFFINITY_SCOPE_(.*)",
    "BusType": "NVML_BUS_TYPE_(.*)",
    "C2CPowerState": "NVML_C2C_POWER_STATE_(.*)",
    "CCAcceptingClientRequests": "NVML_CC_ACCEPTING_CLIENT_REQUESTS_(.*)",
    "CCSystemCpuCaps": "NVML_CC_SYSTEM_CPU_CAPS_(.*)",
    "CCSystemDevtoolsMode": "NVML_CC_SYSTEM_DEVTOOLS_MODE_(.*)",
    "CCSystemEnvironment": "NVML_CC_SYSTEM_ENVIRONMENT_(.*)",
    "CCSystemFeature": "NVML_CC_SYSTEM_FEATURE_(.*)",
    "CCSystemGpus": "NVML_CC_SYSTEM_GPUS_(.*)",
    "CCSystemMultiGpu": "NVML_CC_SYSTEM_MULTIGPU_(.*)",
    "ClocksEventReasons": "nvmlClocks(EventReason(?!All).*|ThrottleReasonHw.*)",
    "ComputeInstanceEngineProfile": "NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_(.*)",
    "ComputeInstanceProfile": "NVML_COMPUTE_INSTANCE_(PROFILE_(?!CAPS).*)",
    "ComputeInstanceProfileCaps": "NVML_COMPUTE_INSTANCE_PROFILE_CAPS_(.*)",
    "DeviceArch": "NVML_DEVICE_ARCH_(.*)",
    "DeviceMig": "NVML_DEVICE_MIG_(.*)",
    "EncoderQuery": "NVML_ENCODER_QUERY_(.*)",
    "EventType": "nvmlEvent(?:Type)?((?!Type|All).*)",
    "FanControlPolicy": "NVML_FAN_POLICY_(.*)",
    "FieldId": "NVML_FI_(.*)",
    "GpuFabricHealthMaskAccessTimeout": f"{_HEALTH}_ACCESS_TIMEOUT_RECOVERY_(.*)",
    "GpuFabricHealthMaskDegradedBw": f"{_HEALTH}_DEGRADED_BW_(.*)",
    "GpuFabricHealthMaskIncorrectConfiguration": f"{_HEALTH}_INCORRECT_CONFIGURATION_(.*)",
    "GpuFabricHealthMaskRouteRecovery": f"{_HEALTH}_ROUTE_RECOVERY_(.*)",
    "GpuFabricHealthMaskRouteUnhealthy": f"{_HEALTH}_ROUTE_UNHEALTHY_(.*)",
    "GpuFabricHealthSummary": "NVML_GPU_FABRIC_HEALTH_SUMMARY_(.*)",
    "GpuFabricState": "NVML_GPU_FABRIC_STATE_(.*)",
    "GpuInstanceProfile": "NVML_GPU_INSTANCE_(PROFILE_(?!CAPS).*)",
    "GpuInstanceProfileCaps": "NVML_GPU_INSTANCE_PROFILE_CAPS_(.*)",
    "GridLicenseExpiryEnum": "NVML_GRID_LICENSE_EXPIRY_(.*)",
    "GridLicenseState": "NVML_GRID_LICENSE_STATE_(.*)",
    "InitFlag": "NVML_INIT_FLAG_(.*)",
    "NvFBCSessionFlag": "NVML_NVFBC_SESSION_FLAG_(.*)",
    "NvlinkFirmwareUcodeType": "NVML_NVLINK_FIRMWARE_UCODE_TYPE_(.*)",
    "NvlinkLowPowerThreshold": "NVML_NVLINK_LOW_POWER_THRESHOLD_((?!UNIT).*)",
    "NvlinkLowPowerThresholdUnit": "NVML_NVLINK_LOW_POWER_THRESHOLD_(UNIT.*)",
    "NvlinkPowerState": "NVML_NVLINK_POWER_STATE_(.*)",
    "NvlinkState": "NVML_NVLINK_STATE_(.*)",
    "PcieAtomicsCap": "NVML_PCIE_ATOMICS_(?:CAP|OPS)_(.*)",
    "PcieLinkMaxSpeed": "NVML_PCIE_LINK_MAX_(SPEED.*)",
    "PowerMizerMode": "NVML_POWER_MIZER_MODE_(.*)",
    "PowerScope": "NVML_POWER_SCOPE_(.*)",
    "PowerSmoothingProfileParam": "NVML_POWER_SMOOTHING_PROFILE_PARAM_(.*)",
    "PowerSource": "NVML_POWER_SOURCE_(.*)",
    "RUSD": "NVML_RUSD_(.*)",
    "SystemEventType": "nvmlSystemEventType((?!Count).*)",
    "VgpuPgpu": "NVML_VGPU_PGPU_(.*_MODE)",
    "VgpuPgpuVirtualizationCapMigration": "NVML_VGPU_PGPU_VIRTUALIZATION_CAP_MIGRATION_(.*)",
    "VgpuSchedulerArr": "NVML_VGPU_SCHEDULER_ARR_(.*)",
    "VgpuSchedulerEngineType": "NVML_VGPU_SCHEDULER_ENGINE_TYPE_(.*)",
    "VgpuSchedulerPolicy": "NVML_VGPU_SCHEDULER_POLICY_(.*)",
    "VgpuVirtualizationCapMigration": "NVML_VGPU_VIRTUALIZATION_CAP_MIGRATION_(.*)",
}

NVML = Table(
    module="nvml",
    headers=("nvml.h",),
    own_headers="nvml.h",
    prefix="nvml",
    status="nvmlReturn_t",
    raises=True,
    drops_versions=False,
    error="Nvml",
    spellings={"NvLink": "Nvlink"},
    rules=RULES,
    omitted="nvml({})".format(
        "|".join(
            [
                # Deprecated, or replaced by a later version.
                ".*ApplicationsClocks?|.*ThrottleReasons|.*NvLinkUtilization.*|DeviceSet(Gpc|Mem)ClkVfOffset",
                "DeviceGet(Temperature|PowerManagementMode|MemoryInfo|DetailedEccErrors|ViolationStatus)",
                "DeviceGetGpuFabricInfo|DeviceSetPowerManagementLimit|.*InstanceProfileInfo",
                # Not in cuda.bindings.
                "Gpm.*|DeviceWorkloadPowerProfile.*",
            ]
        )
    ),
    renamed={
        "nvmlDeviceGetNvLinkTelemetrySamples_v1": "device_get_nv_link_telemetry_samples_v1",
        ".bar1Size": "bar1size",
        "BAR1Memory_dtype": "ba_r1memory_dtype",
        "VgpuTypeBar1Info_v1_dtype": "vgpu_type_bar1info_v1_dtype",
        "NVML_ECC_COUNTER_TYPE_COUNT": "ECC_COUNTER_TYPE_COUNT COUNT",
        "NVML_EVENT_DATA_TYPE_NVML_EVENT": "NVML_EVENT EVENT",
        "NVML_FAN_POLICY_TEMPERATURE_CONTINOUS_SW": "TEMPERATURE_CONTINUOUS_SW",
        "NVML_NVLINK_POWER_STATE_LOW": "LOW_SPEED",
        "nvmlEventTypePState": "PSTATE",
        **{
            f"NVML_NVLINK_VERSION_{version}": f"NVLINK_VERSION_{version} VERSION_{version}"
            for version in ("INVALID", "1_0", "2_0", "2_2", "3_0", "3_1", "4_0", "5_0", "6_0")
        },
    },
    field_counts={
        "bridgeChipInfo": "bridgeCount",
        "buffer": "bufferSize",
        "bwModes": "totalBwModes",
        "certChain": "certChainSize",
        "attestationCertChain": "attestationCertChainSize",
        "attestationReport": "attestationReportSize",
        "cecAttestationReport": "cecAttestationReportSize",
        "clkMonList": "clkMonListSize",
        "counters": "numCounters",
        "data": "dataSize",
        "entries": "entryCount",
        "gridLicensableFeatures": "licensableFeaturesCount",
        "placementIds": "count",
        "procArray": "numProcArrayEntries",
        "procUtilArray": "processSamplesCount",
        "NvlinkNvlePrivateInfo_v1.data": "size",
        "NvlinkTelemetrySample_v1.samples": "sampleCount",
        "telemetrySamples": "telemetryCount",
        "vgpuInstances": "vgpuCount",
        "vgpuProcUtilArray": "vgpuProcessCount",
        "vgpuTypeIds": "vgpuCount",
        "vgpuUtilArray": "vgpuInstanceCount",
    },
    address_fields="shortName|longName|unit",
    member_prefix="NVML_|(?<=THERMAL_)COOLER_TARGET_",
    shortens_members=True,
    keeps_long_members=True,
    aliases={"MemoryError": "NvmlMemoryError", "TimeoutError": "NvmlTimeoutError"},
    enum_prefixes={
        "ClockId": "NVML_CLOCK_ID_",
        "ClockLimitId": "NVML_CLOCK_LIMIT_ID_",
        "EventDataType": "NVML_EVENT_DATA_TYPE_",
        "FBCSessionType": "NVML_FBC_SESSION_TYPE_",
        "GpuOperationalEventContextType": "NVML_GPU_OPERATIONAL_EVENT_CONTEXT_TYPE_",
        "GpuOperationalEventLogLevel": "NVML_GPU_OPERATIONAL_EVENT_LOG_LEVEL_",
        "GpuVirtualizationMode": "NVML_GPU_VIRTUALIZATION_MODE_",
        "GridLicenseFeatureCode": "NVML_GRID_LICENSE_FEATURE_CODE_",
        "HostVgpuMode": "NVML_HOST_VGPU_MODE_",
        "LedColor": "NVML_LED_COLOR_",
        "MemoryErrorType": "NVML_MEMORY_ERROR_TYPE_",
        "MemoryLocation": "NVML_MEMORY_LOCATION_",
        "NvlinkTelemetrySampleType": "NVML_NVLINK_TELEMETRY_SAMPLE_TYPE_",
        "OperationalEventSeverity": "NVML_OPERATIONAL_EVENT_SEVERITY_",
        "PRMCounterId": "NVML_PRM_COUNTER_ID_",
        "PageRetirementCause": "NVML_PAGE_RETIREMENT_CAUSE_",
        "PowerProfileOperation": "NVML_POWER_PROFILE_OPERATION_",
        "ProcessMode": "NVML_PROCESS_MODE_",
        "RestrictedAPI": "NVML_RESTRICTED_API_",
        "ThermalController": "NVML_THERMAL_CONTROLLER_",
        "ThermalTarget": "NVML_THERMAL_TARGET_",
        "UUIDType": "NVML_UUID_TYPE_",
        "ValueType": "NVML_VALUE_TYPE_",
        "VgpuVmCompatibility": "NVML_VGPU_VM_COMPATIBILITY_",
    },
    macro_enums=MACRO_ENUMS,
    constants="NVML_(NVLINK_MAX_LINKS|MAX_GPU_UTILIZATIONS|GRID_LICENSE_FEATURE_MAX_COUNT)",
    array_classes="|".join(
        [
            "FieldValue|HwbcEntry|ProcessInfo|(Encoder|FBC)SessionInfo|(Gpu|Compute)InstancePlacement",
            "(ProcessUtilization|Vgpu(Instance|Process)Utilization)?Sample",
        ]
    ),
)
