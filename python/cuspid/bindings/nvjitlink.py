"""nvJitLink, the run-time linker. Handles are ints, and a failure raises nvJitLinkError."""

from cuspid._errors import nvJitLinkError as nvJitLinkError
from cuspid.bindings._internal._module import Module

_module = Module(__name__, error=lambda status, _: nvJitLinkError(status))
__getattr__, __dir__ = _module.get, _module.names
