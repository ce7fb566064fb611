"""The CUDA runtime API, from libcudart.so.13. Each function returns a cudaError_t and its outputs."""

from __future__ import annotations

from cuspid.bindings._internal._module import Module
from cuspid.bindings._internal._sizes import sizeof as sizeof

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class cudaBindingsRuntimeGlobal(Module):
    """The state behind this module."""

    def _make_struct(self, name: str, *layout: Any) -> type:
        made = super()._make_struct(name, *layout)
        if name in ("dim3", "cudaKernelNodeParams"):
            made.__init__ = _start_extents_at_one  # type: ignore[misc]
        return made


def _start_extents_at_one(self: Any, _ptr: int = 0) -> None:
    """As the constructor of C++'s dim3 does, so that a program need only set `x`."""
    if not _ptr:
        for extents in (self.gridDim, self.blockDim) if hasattr(self, "gridDim") else (self,):
            extents.x = extents.y = extents.z = 1


_module = cudaBindingsRuntimeGlobal(__name__, status="cudaError_t")
__getattr__, __dir__ = _module.get, _module.names


def _filled(name: str, **fields: object) -> Any:
    struct = _module.get(name)()
    for field, value in fields.items():
        setattr(struct, field, value)
    return struct


def make_cudaExtent(w: int, h: int, d: int) -> Any:
    return _filled("cudaExtent", width=w, height=h, depth=d)


def make_cudaPos(x: int, y: int, z: int) -> Any:
    return _filled("cudaPos", x=x, y=y, z=z)


def make_cudaPitchedPtr(d: Any, p: int, xsz: int, ysz: int) -> Any:
    return _filled("cudaPitchedPtr", ptr=d, pitch=p, xsize=xsz, ysize=ysz)


def cudaCreateChannelDesc(x: int, y: int, z: int, w: int, f: int) -> tuple[Any, Any]:
    return _module.get("cudaError_t").cudaSuccess, _filled("cudaChannelFormatDesc", x=x, y=y, z=z, w=w, f=f)


def getLocalRuntimeVersion() -> tuple[Any, int | None]:
    """The version of the libcudart that is installed, whichever that is. It needs no driver."""
    import ctypes

    from cuspid.bindings._internal._symbols import library_symbol

    version = ctypes.c_int()
    get = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(library_symbol("runtime", "cudaRuntimeGetVersion"))
    status = get(ctypes.byref(version))
    return _module.get("cudaError_t")(status), None if status else version.value
