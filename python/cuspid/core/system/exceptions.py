"""The exceptions of `cuspid.bindings.nvml`. `TimeoutError` and `MemoryError` are not Python's own."""

from cuspid.bindings import nvml as _nvml

__all__ = [
    name
    for name in dir(_nvml)
    if name.endswith("Error") and issubclass(getattr(_nvml, name), _nvml.NvmlError)
]
globals().update({name: getattr(_nvml, name) for name in __all__})
