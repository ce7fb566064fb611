"""cuDLA. NVIDIA publishes its header for Arm alone, so bindgen/optional has its module."""

from bindgen.calls import Table
from bindgen.library import snake_case
from bindgen.rules import address, items_in_memory, memory, out_address, struct

_ERRORS = """InvalidParam OutOfResources CreationFailed InvalidAddress Os Cuda Umd InvalidDevice
    InvalidAttribute IncompatibleDlaSWVersion MemoryRegistered InvalidModule UnsupportedOperation NvSci
    DriverNotFound DlaErrInvalidInput DlaErrInvalidPreAction DlaErrNoMem DlaErrProcessorBusy
    DlaErrTaskStatusMismatch DlaErrEngineTimeout DlaErrDataMismatch Unknown"""
_STATUSES = ["Success", *(f"Error{name}" for name in _ERRORS.split())]

CUDLA = Table(
    module="cudla",
    headers=("cudla.h",),
    own_headers="cudla.h",
    prefix="[cC]udla",
    status="cudlaStatus",
    raises=True,
    rules={
        "MemRegister|ImportExternal.*": {"devPtr": out_address},
        "MemRegister": {"ptr": memory("size", only_read=True)},
        "MemUnregister": {"devPtr": address},
        "ModuleLoadFromMemory": {"pModule": memory("moduleSize")},
        "ModuleGetAttributes": {"attribute": struct},
        "SubmitTask": {"ptrToTasks": items_in_memory("numTasks"), "stream": address},
        "GetNvSciSyncAttributes": {"attrList": address},
    },
    renamed={
        "cudlaGetLastError": "_get_last_error",
        "cudlaModuleGetAttributes": "_module_get_attributes",
        "CUDLA_SCRATCH_MEMORY_CONFIG_MAX": "CONFIG_MAX MAX",
        **{f"cudla{name}": snake_case(name).upper() for name in _STATUSES},
    },
    field_counts={
        "inputTensor": "numInputTensors",
        "outputTensor": "numOutputTensors",
        **dict.fromkeys(("preFences", "devPtrs", "eofFences"), "numEvents"),
    },
    address_fields="(in|out)putTensorDesc|(wait|signal)Events",
    # Every parameter is itself const.
    cython_spellings={".*": (r"(?<=\w)(?=[,)])", " const "), "cudla.*": (r"(?<=\*)(?=[,)])", "const ")},
    member_prefix="CUDLA_|cudla",
    shortens_members=True,
    keeps_long_members=True,
)
