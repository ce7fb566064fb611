"""cuDLA, for the deep learning accelerators of Tegra. Handles are ints, and a failure raises CudlaError."""

from typing import Any

from cuspid._errors import StatusError
from cuspid.bindings._internal._module import Module


class CudlaError(StatusError):
    """A failed call into cuDLA."""

    def __init__(self, status: int, message: str | None = None) -> None:
        name = _module.get("Status")(status).name or "ERROR_UNKNOWN"
        super().__init__(status, message or f"{name} ({int(status)})")


def check_status(status: int) -> None:
    """Raises CudlaError for any status but success."""
    if status != 0:
        raise CudlaError(status)


def get_last_error(dev_handle: int) -> int:
    """The Status of the tasks that have run on a device."""
    try:
        _module.get("_get_last_error")(dev_handle)
    except CudlaError as error:
        return error.status
    return 0


def module_get_attributes(h_module: int, attr_type: int) -> Any:
    """A count, or a list of ModuleTensorDescriptor."""
    kinds = _module.get("ModuleAttributeType")
    counts = {
        kinds.INPUT_TENSOR_DESCRIPTORS: kinds.NUM_INPUT_TENSORS,
        kinds.OUTPUT_TENSOR_DESCRIPTORS: kinds.NUM_OUTPUT_TENSORS,
        kinds.OUTPUT_TASK_STATISTICS_DESCRIPTORS: kinds.NUM_OUTPUT_TASK_STATISTICS,
    }
    # The counts share one place in this union, and so do the pointers.
    value = _module.get("ModuleAttribute")()
    query = _module.get("_module_get_attributes")
    if attr_type in counts.values():
        query(h_module, attr_type, value)
        return value.num_input_tensors
    if attr_type not in counts:
        raise ValueError(f"attr_type is {attr_type}, but must be from 0 to {int(max(counts))}")
    descriptor = _module.get("ModuleTensorDescriptor")
    size = memoryview(descriptor()).nbytes
    memory = memoryview(bytearray(size * module_get_attributes(h_module, counts[attr_type])))
    descriptors = [descriptor.from_buffer(memory[at : at + size]) for at in range(0, len(memory), size)]
    if descriptors:
        value.input_tensor_desc = descriptors[0].ptr
        query(h_module, attr_type, value)
    return descriptors


_module = Module(__name__, error=lambda status, _: CudlaError(status))
__getattr__, __dir__ = _module.get, _module.names
