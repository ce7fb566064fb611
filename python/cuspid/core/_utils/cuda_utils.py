"""Where cuda.core keeps its exceptions."""

from cuspid._errors import CUDAError, NVRTCError
from cuspid.core._tuples import ComputeCapability

__all__ = ["CUDAError", "ComputeCapability", "NVRTCError"]
