"""The driver and the runtime. They mirror each other, so one table serves both."""

from bindgen.calls import Rule, Table
from bindgen.rules import (
    address,
    array,
    attribute,
    attributes,
    by_default,
    callback_with_gil,
    handle_cell,
    kernel_parameters,
    library_array,
    memory,
    out,
    out_address,
    out_array,
    recipe,
    scalar,
    struct,
)

# The type of value for each attribute, by the end of its name. The first match counts; None is no attribute.
Kinds = dict[str, str | None]

POINTER_VALUES: Kinds = {
    "CONTEXT": "CUcontext",
    "DEVICE_POINTER|RANGE_START_ADDR|MAPPING_BASE_ADDR": "CUdeviceptr",
    "MEMPOOL_HANDLE": "CUmemoryPool",
    "P2P_TOKENS": "CUDA_POINTER_ATTRIBUTE_P2P_TOKENS",
    "SYNC_MEMOPS|IS_MANAGED|IPC_CAPABLE|MAPPED|DECOMPRESS_CAPABLE": "bool",
    "DEVICE_ORDINAL|DOMAIN_ORDINAL": "int32",
    "MEMORY_TYPE|RDMA_CAPABLE|ACCESS_FLAGS": "uint32",
    "HOST_POINTER|BUFFER_ID|RANGE_SIZE|HANDLE_TYPES|MAPPING_SIZE|BLOCK_ID": "uint64",
}
POOL_VALUES: Kinds = {
    "DEPENDENCIES|OPPORTUNISTIC|LOCATION_ID|DOMAIN_ID|DECOMPRESS_ENABLED": "int32",
    "THRESHOLD|MEM_CURRENT|MEM_HIGH|POOL_SIZE": "cuuint64_t",
    "ALLOCATION_TYPE": "CUmemAllocationType|cudaMemAllocationType",
    "HANDLE_TYPES": "CUmemAllocationHandleType|cudaMemAllocationHandleType",
    "LOCATION_TYPE": "CUmemLocationType|cudaMemLocationType",
}
SHAREABLE_HANDLES: Kinds = {
    "MAX": None,
    "NONE|DESCRIPTOR|DMA_BUF_FD": "int32",
    "WIN32|KMT": "uint64",
    "FABRIC": "CUmemFabricHandle|cudaMemFabricHandle_t",
}
ENDPOINT_HANDLES: Kinds = {"NONE": None, "FABRIC": "CUlogicalEndpointFabricHandle"}
RANGE_VALUES: Kinds = {"ACCESSED_BY": "list", "READ_MOSTLY|LOCATION|LOCATION_TYPE|LOCATION_ID": "int"}
COREDUMP_VALUES: Kinds = {
    "MAX": None,
    "FILE|PIPE": "text",
    "FLAGS": "flags",
    "EXCEPTION|TRIGGER_HOST|LIGHTWEIGHT|USER_TRIGGER": "bool",
}
OPTION_VALUES: Kinds = {
    "NUM_OPTIONS": None,
    "INFO_LOG_BUFFER": "info log",
    "INFO_LOG_BUFFER_SIZE_BYTES": "info log size",
    "ERROR_LOG_BUFFER": "error log",
    "ERROR_LOG_BUFFER_SIZE_BYTES": "error log size",
    "NAMES|ADDRESSES|DATA_TABLE": "address",
    "REGISTERS|PER_BLOCK|WALL_TIME|LEVEL|CUCONTEXT|TARGET|STRATEGY|_INFO|VERBOSE|MODE|SM3X_OPT|COMPILE|COUNT|LTO"
    "|FTZ|DIV|SQRT|FMA|VARIABLES|CODE|PER_SM|VALUES|PRESERVED": "number",
}


def options(keys: str, values: str, count: str, kept_by: str = "") -> dict[str, Rule]:
    """`kept_by` is an output handle that goes on using the options, and the logs among them."""
    takes, kinds = "Sequence[Any] | None", (keys, OPTION_VALUES)
    if not kept_by:
        return {
            keys: array(count),
            values: recipe("OptionValues", f"={keys}", count, takes=takes, kinds=kinds),
        }
    return {
        keys: recipe("KeptOptions", count, kept_by, takes="Sequence[int] | None"),
        values: recipe("KeptOptionValues", f"={keys}", count, kept_by, takes=takes, kinds=kinds),
    }


RULES: dict[str, dict[str, Rule]] = {
    ".*": {
        "userData|extra|globalAddress|entryFuncAddr|nvSciSyncAttrList": address,
        "kernelParams": kernel_parameters,
        "dependencyData": array("numDependencies", optional=True),
    },
    # Devices, contexts and errors
    "GetError(Name|String)": {"pStr": out},
    "DeviceGet(Name|PCIBusId)": {"name|pciBusId": recipe("PaddedText", "len", gives="bytes")},
    "DeviceGetLuid": {"luid": recipe("PaddedText", options=(8,), gives="bytes")},
    "DeviceGet.*AtomicCapabilities": {"capabilities": out_array("count"), "operations": array("count")},
    "Device(ComputeCapability|CanAccessPeer|TotalMem)": {"major|minor|canAccessPeer|bytes": out},
    "DeviceGetTexture1DLinearMaxWidth": {"maxWidthInElements": out},
    "ChooseDevice": {"device": out},
    "Ctx(Create|Attach|PopCurrent|FromGreenCtx)": {"pctx|pContext": out, "ctxCreateParams": struct},
    "GetProcAddress|GetDriverEntryPoint.*|GetExportTable": {"pfn|funcPtr|ppExportTable": out},
    "DevSmResourceSplit.*": {"result": out_array("nbGroups"), "input": struct, "remainder|remaining": out},
    "DevSmResourceSplit": {"groupParams": array("nbGroups", updated=True)},
    "DevSmResourceSplitByCount": {"nbGroups": scalar(returned=True)},
    "DevResourceGenerateDesc": {"phDesc": out, "resources": array("nbResources")},
    "CheckpointProcess.*": {"args": struct},
    "CoredumpGetAttribute.*": {
        "value": recipe("CoredumpValue", "attrib", gives="Any", kinds=("attrib", COREDUMP_VALUES)),
        "size": recipe("CoredumpSize", "attrib", kinds=("attrib", COREDUMP_VALUES)),
    },
    "CoredumpSetAttribute.*": {
        "value": recipe("CoredumpSetting", "attrib", takes="Any", kinds=("attrib", COREDUMP_VALUES)),
        "size": recipe("CoredumpSize", "attrib", "=value", kinds=("attrib", COREDUMP_VALUES)),
    },
    "LogsCurrent": {"iterator_out": out},
    "LogsDump.*": {
        "iterator": handle_cell(returned=True),
        "buffer": recipe("SizedBuffer", "size", takes="Buffer"),
        "size": scalar(returned=True),
    },
    # Code
    "ModuleLoad.*|LibraryLoadData": {"image|fatCubin|code": address},
    "ModuleLoadDataEx|LinkAdd.*": options("options", "optionValues", "numOptions"),
    "LinkCreate": options("options", "optionValues", "numOptions", "stateOut"),
    "LinkDestroy|LibraryUnload": {"": recipe("Release", "state|library")},
    "LinkAddData": {"data": memory("size", only_read=True)},
    "LinkComplete": {"cubinOut|sizeOut": out},
    "LibraryLoad.*": {
        **options("jitOptions", "jitOptionsValues", "numJitOptions", "library"),
        **options("libraryOptions", "libraryOptionValues", "numLibraryOptions", "library"),
    },
    "(Module|Library)Enumerate.*": {"functions|kernels": out_array("num.*")},
    "LibraryGet(Global|Managed|UnifiedFunction)": {"dptr|fptr": out},
    "(Kernel|Func)GetName": {"name": out},
    "ParamSetv": {"ptr": memory("numbytes", only_read=True)},
    "LaunchCooperativeKernelMultiDevice": {"launchParamsList": array("numDevices")},
    "Occupancy.*": {"numClusters|clusterSize|dynamicSmemSize": out},
    "OccupancyMaxActiveClusters": {"config": struct},
    # Memory
    "Malloc.*|HostAlloc|Mem(AllocHost|HostAlloc)|HostGetDevicePointer|IpcOpenMemHandle": {
        "devPtr|ptr|pp|pDevice|pitch|array|mipmappedArray|pitchedDevPtr": out
    },
    "HostAlloc": {"pHost": out},
    "(Mem)?HostRegister": {"p|ptr": memory("bytesize|size", only_read=True)},
    "MipmappedArrayCreate|MallocMipmappedArray": {"pHandle": out, "pMipmappedArrayDesc|desc": struct},
    "ArrayCreate": {"pAllocateArray": struct},
    "ArrayGetInfo": {"desc|extent": out},
    "Memcpy.*": {"(src|dst)Host": memory("ByteCount")},
    "MemSetAccess|MemPoolSetAccess": {"desc|map|descList": array("count")},
    "Mem(PoolGetAccess|Get(Default)?MemPool|SetMemPool)": {"location": struct},
    "MemMapArrayAsync": {"mapInfoList": array("count")},
    "Memcpy(3D)?WithAttributesAsync": {"attr|op": struct},
    "Mem(cpy|Prefetch|Discard|DiscardAndPrefetch)BatchAsync": {
        "dsts|srcs|dptrs|sizes": array("count"),
        "attrs|attrsIdxs": array("numAttrs"),
        "prefetchLocs|prefetchLocIdxs": array("numPrefetchLocs"),
    },
    "MemGetLocationInfo": {"location_out": array("size", per="summaryGranularity", updated=True)},
    "(Memcpy3D|FabricCpy)BatchAsync": {"opList": array("numOps")},
    "MemBatchDecompressAsync": {"paramsArray": array("count"), "errorIndex": out},
    "MemPool[GS]etAttribute": {"value": attribute("attr", POOL_VALUES)},
    "Mem(Pool)?ExportToShareableHandle|MemGetHandleForAddressRange": {
        "shareableHandle|handle_out": attribute("handleType", SHAREABLE_HANDLES)
    },
    "MemGetHandleForAddressRange": {"handle": attribute("handleType", SHAREABLE_HANDLES)},
    # A file descriptor travels as the pointer itself. What is given by reference is a fabric handle.
    "MemImportFromShareableHandle": {"osHandle": memory(64, only_read=True)},
    "MemPoolImportFromShareableHandle|LogicalEndpointImport": {
        "handle|shareableHandle": memory(64, only_read=True)
    },
    "MemPoolImportPointer": {"shareData|exportData": struct, "ptr": out},
    "LogicalEndpointExport": {"handle": attribute("handleType", ENDPOINT_HANDLES)},
    "LogicalEndpoint(IdReserve|Query)": {"baseLeId|queryStatus": out},
    "MemRangeGetAttribute": {
        "data": recipe("RangeValue", "attribute", "dataSize", gives="Any", kinds=("attribute", RANGE_VALUES))
    },
    "MemRangeGetAttributes": {
        "dataSizes|attributes": array("numAttributes"),
        "data": recipe(
            "RangeValues",
            *("=attributes", "=dataSizes", "numAttributes"),
            gives="list[Any]",
            kinds=("attributes", RANGE_VALUES),
        ),
    },
    "ExternalMemoryGetMappedBuffer|GraphicsResourceGetMappedPointer": {"devPtr": out},
    # Streams and events
    "LaunchHostFunc.*|StreamAddCallback": {"fn|callback": callback_with_gil},
    "DeviceRegisterAsyncNotification|LogsRegisterCallback": {"callbackFunc": callback_with_gil},
    "StreamBegin.*": {"streamCigCaptureParams|callbackData": struct},
    "Stream(BeginCaptureToGraph|UpdateCaptureDependencies)|GraphAdd.*Node(1D|_v3)?": {
        "dependencies|pDependencies": array("numDependencies")
    },
    "Stream(EndCapture|IsCapturing)": {"phGraph|pGraph|captureStatus|pCaptureStatus": out},
    "StreamGetCaptureInfo": {"dependencies_out|edgeData_out": library_array("numDependencies_out")},
    "ThreadExchangeStreamCaptureMode": {"mode": scalar(returned=True)},
    "StreamBatchMemOp": {"paramArray": array("count")},
    "EventElapsedTime": {"pMilliseconds|ms": out},
    "(Signal|Wait)ExternalSemaphoresAsync": {"extSemArray|paramsArray": array("numExtSems")},
    # Graphs
    "Graph(AddNode|AddMemAllocNode|(Exec)?NodeSetParams)(_v.)?": {"nodeParams": struct},
    "Graph(Get(Root)?Nodes|GetEdges|NodeGetDepende.*)": {
        "nodes|rootNodes|pRootNodes|from|to|edgeData|p?[dD]epend.*": out_array("(num|pNum).*"),
        "(num|pNum).*": scalar(returned=True, default_zero=True),
    },
    "Graph(Add|Remove)Dependencies": {
        "from|to": array("numDependencies"),
        "edgeData": array("numDependencies", optional=True),
    },
    "Graph(Clone|NodeFindInClone|Instantiate.*|ExecUpdate)": {
        "ph?(GraphClone|Node|GraphExec)|resultInfo": out,
        "instantiateParams": struct,
    },
    "Device[GS]etGraphMemAttribute": {"value": attribute("attr", {"MEM_CURRENT|MEM_HIGH": "cuuint64_t"})},
    "UserObjectCreate": {"ptr": address},
    # Graphics
    "Graphics(Map|Unmap)Resources": {"resources": handle_cell("count")},
    "GLGetDevices": {"pCudaDevices": out_array("cudaDeviceCount")},
    "EGLStream.*": {"conn|pStream|pCudaResource": handle_cell()},
    "EGLStream.*Connect.*": {"conn": out},
    "EGLStreamConsumerReleaseFrame": {"pCudaResource": by_default},
    "EGLStreamProducerReturnFrame": {"eglframe": struct},
}

DRIVER_RULES: dict[str, dict[str, Rule]] = {
    "MemFreeHost|MemHost(Unregister|GetDevicePointer|GetFlags)": {"p": address},
    "MemRetainAllocationHandle|LogicalEndpointBindAddr": {"addr|ptr": address},
    "Pointer[GS]etAttribute": {"data|value": attribute("attribute", POINTER_VALUES)},
    "PointerGetAttributes": {
        "attributes": array("numAttributes"),
        "data": attributes("attributes", "numAttributes", POINTER_VALUES),
    },
    "TexRefSetAddress": {"ByteOffset": out},
    "TexRefSetBorderColor": {"pBorderColor": array(4)},
    "TexRefGetBorderColor": {"pBorderColor": out_array(4)},
    "TensorMapEncode.*": {
        "tensorMap": out,
        "globalDim|boxDim|elementStrides": array("tensorRank"),
        "globalStrides": array("tensorRank", -1),
        "pixelBox(Lower|Upper)Corner": array("tensorRank", -2),
    },
    "TensorMap(ReplaceAddress|SetAllocationClass)": {"tensorMap": struct, "outAllocClass": out},
    "DeviceGetCliqueInfo": {"cliqueInfo": out_array("count"), "count": scalar(returned=True)},
}

RUNTIME_RULES: dict[str, dict[str, Rule]] = {
    "Func.*|Occupancy.*": {"func": address},
    "Free.*|Host(Unregister|Get.*)|Ipc(Get|Close)MemHandle|PointerGetAttributes|MemPoolExportPointer": {
        "devPtr|ptr|pHost": address
    },
    "IpcGetMemHandle|MemPoolExportPointer": {"handle|exportData": out},
    "StreamAttachMemAsync|MemPrefetchAsync|MemAdvise|MemRangeGet.*|MemGetLocationInfo|GraphAddMemFreeNode": {
        "devPtr|dptr": address
    },
    "Mem(cpy|set)(Peer)?(Async)?|Graph.*Memcpy.*1D": {"src|dst|devPtr": memory("count")},
    "MemcpyWithAttributesAsync": {"src|dst": memory("size")},
    "MemcpyToArray(Async)?": {"src": memory("count")},
    "MemcpyFromArray(Async)?": {"dst": memory("count")},
    "Memcpy2D(ToArray)?(Async)?": {"src": memory("width", "height", "spitch")},
    "Memcpy2D(FromArray)?(Async)?": {"dst": memory("width", "height", "dpitch")},
    "Memset2D(Async)?": {"devPtr": memory("width", "height", "pitch")},
    "GraphMemFreeNodeGetParams": {"dptr_out": out_address},
}

FIELD_COUNTS = {
    "accessDescs": "accessDescCount",
    "attrs": "numAttrs",
    "attrsIdxs": "numAttrs",
    "cigParams": None,
    "dsts": "count",
    "execAffinityParams": "numExecAffinityParams",
    "extSemArray": "numExtSems",
    "gpuPairs": "gpuPairsCount",
    "nextResource": None,
    "opList": "numOps",
    "paramArray": "count",
    "paramsArray": "numExtSems",
    "perDeviceData": "deviceCount",
    "phGraph_out": "size",
    "sizes": "count",
    "srcs": "count",
    "streamCigParams": None,
}
RENAMED = {"bytes": "numbytes", "format": "pformat", "input": "input_", "len": "length", "type": "typename"}

DRIVER = Table(
    module="driver",
    headers=(
        *("cuda.h", "cudaProfiler.h", "cudaGL.h", "cudaEGL.h", "cudaVDPAU.h"),
        *(f"cuda{part}Typedefs.h" for part in ("", "Profiler", "GL", "EGL", "VDPAU")),
    ),
    interop_headers=("vdpau/vdpau.h",),
    own_headers=".*",
    prefix="cu",
    status="CUresult",
    rules=RULES | DRIVER_RULES,
    omitted="cuProfilerInitialize|cuGL(?!GetDevices).*",  # Deprecated.
    keeps_gil="cuCtxGet(Current|Device)|cuDeviceGet(Count|Attribute)?|cuDriverGetVersion|cuFuncGetAttribute"
    "|cuGetError.*|cuTensorMap.*",
    releases=dict.fromkeys(
        ("cuLaunchHostFunc_v2", "cuStreamBeginCaptureToCig", "cuStreamEndCaptureToCig"), 13020
    ),
    renamed=RENAMED,
    field_counts=FIELD_COUNTS,
    address_fields="extra|dstActBytes|customStorageInfo_out",
    readonly_fields="bytes|phGraph_out",
    cython_only=".*",
    cython_types="(Vdp|GL|EGL|CUegl|CUGL).*",
)

_CYTHON = "__pyx_t_4cuda_8bindings_9cyruntime_"

RUNTIME = Table(
    module="runtime",
    headers=(
        *("cuda_runtime_api.h", "library_types.h", "cuda_profiler_api.h"),
        *("cuda_gl_interop.h", "cuda_egl_interop.h", "cuda_vdpau_interop.h"),
    ),
    interop_headers=("GL/gl.h",),
    own_headers="(?!vector_|host_).*",
    prefix="cuda",
    status="cudaError_t",
    rules=RULES | RUNTIME_RULES,
    omitted="|".join(
        [
            # These take the address of a kernel or variable in a program that nvcc has built.
            "cudaLaunch.*Kernel.*|cudaFuncGet(Name|ParamInfo)|cudaOccupancy.*Cluster.*|.*Symbol.*",
            "cudaSetValidDevices|cudaGL(?!GetDevices).*",  # Deprecated.
            "cudaCreateChannelDesc|make_.*",  # They only fill a struct; runtime.py has them.
        ]
    ),
    renamed=RENAMED,
    field_counts=FIELD_COUNTS,
    address_fields="extra",
    readonly_fields="bytes|phGraph_out",
    text_fields="name",
    cython_types="(Vdp|GL|EGL|cudaEgl|cudaGL).*",
    cython_only="cudaFuncGet.*",
    cython_spellings={
        "cudaGraphKernelNode.etAttribute": (r"\w+ cudaLaunchAttribute", f"{_CYTHON}cudaKernelNodeAttr"),
        "cudaStream.etAttribute": (r"\w+ cudaLaunchAttribute", f"{_CYTHON}cudaStreamAttr"),
        "cudaGLGetDevices": (_CYTHON, f"enum {_CYTHON}"),
        "cudaMemcpyBatchAsync": (r"void (const )?\*const \*", "void const **"),
    },
    handle_bases={
        "cudaEglStreamConnection": "CUeglStreamConnection",
        "cudaEvent_t": "CUevent",
        "cudaFunction_t": "CUfunction",
        "cudaGraphExec_t": "CUgraphExec",
        "cudaGraphNode_t": "CUgraphNode",
        "cudaGraph_t": "CUgraph",
        "cudaMemPool_t": "CUmemoryPool",
        "cudaStream_t": "CUstream",
        "cudaUserObject_t": "CUuserObject",
    },
)
