"""cuFile, for GPUDirect Storage. Handles are ints, structs go by address, and failures raise."""

import os

from cuspid._errors import StatusError
from cuspid.bindings._internal._module import Module
from cuspid.bindings.driver import CUresult as pyCUresult


class cuFileError(StatusError):
    """A failed call into cuFile. `status` is an OpError or an errno; `cuda_error` is a CUresult or None."""

    cuda_error: int | None

    def __init__(self, status: int, cu_err: int | None = None) -> None:
        self.cuda_error = cu_err
        name = _module.get("OpError")(status).name
        message = (
            f"{name} ({status}): {op_status_error(status)}" if name else f"{os.strerror(status)} ({status})"
        )
        if cu_err:
            message += f"; CUDA status: {pyCUresult(cu_err).name} ({cu_err})"
        super().__init__(status, message)

    def __reduce__(self) -> tuple[type, tuple[int, int | None]]:  # type: ignore[override]
        return type(self), (self.status, self.cuda_error)


def op_status_error(status: int) -> str:
    """The description of an OpError."""
    from cuspid.bindings import _engine

    return _engine.cufile_status_text(status)


def _error(status: int, detail: int) -> cuFileError:
    if status > 0:
        return cuFileError(status, detail)
    # A count of bytes: -1 stands for errno, and any other negative number for an OpError.
    return cuFileError(detail if status == -1 else -status)


_module = Module(__name__, error=_error)
__getattr__, __dir__ = _module.get, _module.names
