"""Compile, launch and feed CUDA kernels.

This package is the short way from source to result. `cuspid.core`, `cuspid.bindings` and
`cuspid.pathfinder` have the interfaces of NVIDIA's packages of those names.
"""

from cuspid import _reimport as _reimport
from cuspid._lazy import lazy_attributes

__version__ = "0.1.0"

__getattr__, __dir__ = lazy_attributes(
    __name__,
    {
        "_array": "Array empty empty_like full ones pin to_device to_host unordered zeros zeros_like",
        "_compile": "compile",
        "_core": "Device batched raw",
        "_tools.frameworks": "for_jax for_torch",
        "_tools.measure": "Timing measure",
        "_tools.tune": "tune",
        "_tools.variants": "Tuned",
        "_runner": "stand_in",
        "_errors": "CUDAError DynamicLibNotFoundError FunctionNotFoundError NVRTCError OutOfMemoryError",
    },
    submodules="bindings core nvtx pathfinder",
)
