"""The linker and its options."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from cuspid import _core

_core.load("linker")

Linker = _core.Linker


@dataclass
class LinkerOptions:
    """How to link. A field stands for the nvJitLink flag of its name, and None leaves the default.

    Without `arch`, the current device's is taken when the Linker is made.
    """

    name: str | None = "<default linker>"
    arch: str | None = None
    max_register_count: int | None = None
    time: bool | None = None
    verbose: bool | None = None
    link_time_optimization: bool | None = None
    ptx: bool | None = None
    optimization_level: int | None = None
    debug: bool | None = None
    lineinfo: bool | None = None
    ftz: bool | None = None
    prec_div: bool | None = None
    prec_sqrt: bool | None = None
    fma: bool | None = None
    kernels_used: str | Sequence[str] | None = None
    variables_used: str | Sequence[str] | None = None
    optimize_unused_variables: bool | None = None
    ptxas_options: str | Sequence[str] | None = None
    split_compile: int | None = None
    split_compile_extended: int | None = None
    no_cache: bool | None = None
    numba_debug: bool | None = None

    def __post_init__(self) -> None:
        if self.numba_debug is not None:
            message = "numba_debug is not supported by any linking backend; set it in ProgramOptions"
            warnings.warn(message, DeprecationWarning, stacklevel=3)

    def as_bytes(self, backend: str = "nvjitlink") -> list[bytes]:
        """The flags as nvJitLink gets them."""
        if backend.lower() != "nvjitlink":
            raise ValueError(f"as_bytes() only supports 'nvjitlink' backend, got {backend!r}")
        flags: list[bytes] = _core.nvjitlink_flags(self)
        return flags
