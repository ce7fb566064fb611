"""The CUDA driver API. Each function returns a tuple of a CUresult and its outputs."""

from cuspid.bindings._internal._module import Module
from cuspid.bindings._internal._sizes import sizeof as sizeof


class cudaBindingsDriverGlobal(Module):
    """The state behind this module."""


_module = cudaBindingsDriverGlobal(__name__, status="CUresult")
__getattr__, __dir__ = _module.get, _module.names
