"""The exception types. The extensions look them up when they first raise one."""


class CUDAError(Exception):
    """A failed call into the CUDA driver. `code` is its CUresult, as an int."""

    code: int | None = None


class OutOfMemoryError(CUDAError):
    """The device, or the pool asked, has no room for an allocation."""


class NVRTCError(CUDAError):
    """A failed compilation. `code` is the nvrtcResult, and the text ends with the compiler's log."""


class DynamicLibNotFoundError(RuntimeError):
    """One of NVIDIA's libraries is not installed."""


class FunctionNotFoundError(RuntimeError):
    """The installed library is too old for the call."""
