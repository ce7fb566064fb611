"""libnvvm, which compiles NVVM IR to PTX. Handles are ints, and a failure raises nvvmError."""

from cuspid._errors import nvvmError as nvvmError
from cuspid.bindings._internal._module import Module

_module = Module(__name__, error=lambda status, _: nvvmError(status))
__getattr__, __dir__ = _module.get, _module.names
