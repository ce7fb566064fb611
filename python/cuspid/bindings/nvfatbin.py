"""nvFatbin, which bundles code for several GPUs. Handles are ints, and a failure raises nvFatbinError."""

from cuspid._errors import StatusError
from cuspid.bindings._internal._module import Module


class nvFatbinError(StatusError):
    """A failed call into nvFatbin."""

    _module = "nvfatbin"


_module = Module(__name__, error=lambda status, _: nvFatbinError(status))
__getattr__, __dir__ = _module.get, _module.names
