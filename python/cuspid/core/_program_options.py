"""Options for Program."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

from cuspid import _core

Macro = str | tuple[str, str]
PathName = str | PathLike[str]


@dataclass(repr=False)
class ProgramOptions:
    """How to compile. A field stands for the compiler flag of its name, and None leaves the default.

    Without `arch`, the current device's is taken when the options are made.
    """

    name: str | None = "default_program"  #: The file name in messages.
    arch: str | None = None  #: Such as "sm_90" or "compute_90".
    relocatable_device_code: bool | None = None
    extensible_whole_program: bool | None = None
    debug: bool | None = None
    lineinfo: bool | None = None  #: Keep source lines, for profilers.
    device_code_optimize: bool | None = None  #: Optimise even with `debug`.
    ptxas_options: str | Sequence[str] | None = None
    max_register_count: int | None = None
    ftz: bool | None = None  #: Flush denormal floats to zero.
    prec_sqrt: bool | None = None  #: Round float square roots as IEEE 754 says.
    prec_div: bool | None = None  #: Round float division as IEEE 754 says.
    fma: bool | None = None  #: Fuse multiplications and additions.
    use_fast_math: bool | None = None
    extra_device_vectorization: bool | None = None
    link_time_optimization: bool | None = None
    gen_opt_lto: bool | None = None  #: Optimise before writing LTO IR.
    define_macro: Macro | Sequence[Macro] | None = None  #: "NAME", "NAME=value" or (name, value).
    undefine_macro: str | Sequence[str] | None = None
    include_path: PathName | Sequence[PathName] | None = None
    use_bundled_headers: bool | None = None  #: Use the toolkit headers inside NVRTC 13.3 or later.
    pre_include: PathName | Sequence[PathName] | None = None
    no_source_include: bool | None = None  #: Do not search the source's own folder for headers.
    std: str | None = None  #: The language standard, such as "c++20".
    builtin_move_forward: bool | None = None
    builtin_initializer_list: bool | None = None
    disable_warnings: bool | None = None
    restrict: bool | None = None  #: Treat the pointer parameters of kernels as `__restrict__`.
    device_as_default_execution_space: bool | None = None
    device_int128: bool | None = None
    optimization_info: str | None = None
    no_display_error_number: bool | None = None
    diag_error: int | Sequence[int] | None = None
    diag_suppress: int | Sequence[int] | None = None
    diag_warn: int | Sequence[int] | None = None
    brief_diagnostics: bool | None = None
    time: PathName | None = None  #: A CSV file for the time that each phase takes.
    split_compile: int | None = None  #: Threads for the optimiser; 0 is all cores.
    fdevice_syntax_only: bool | None = None
    minimal: bool | None = None  #: Leave out rarely used built-ins, to compile sooner.
    no_cache: bool | None = None  #: Bypass NVRTC's own cache, not cuspid's.
    fdevice_time_trace: PathName | None = None
    device_float128: bool | None = None
    frandom_seed: str | None = None
    ofast_compile: str | None = None  #: Trade optimisation for compile time: "min", "mid" or "max".
    pch: bool | None = None  #: Make and use precompiled headers automatically.
    create_pch: PathName | None = None
    use_pch: PathName | None = None
    pch_dir: PathName | None = None
    pch_verbose: bool | None = None
    pch_messages: bool | None = None
    instantiate_templates_in_pch: bool | None = None
    #: Further NVVM modules, each as (name, IR).
    extra_sources: Sequence[tuple[str, str | bytes | bytearray]] | None = None
    use_libdevice: bool | None = None  #: Link NVVM IR with NVIDIA's math functions.
    numba_debug: bool | None = None

    def __post_init__(self) -> None:
        if self.name is None:
            self.name = "default_program"
        if self.arch is None:
            self.arch = f"sm_{_core.Device().arch}"
        if self.extra_sources is not None:
            _core.nvrtc_flags(self)  # As in cuda.core, a wrong shape is refused here already.

    def as_bytes(self, backend: str, target_type: str | None = None) -> list[bytes]:
        """The flags as the compiler `backend` gets them."""
        if backend.lower() == "nvrtc":
            return list(_core.nvrtc_flags(self))
        if backend.lower() == "nvvm":
            return list(_core.nvvm_flags(self, (target_type or "").lower() == "ltoir"))
        raise ValueError(f"Unknown backend {backend!r}; it must be 'nvrtc' or 'nvvm'")

    def __repr__(self) -> str:
        return f"ProgramOptions(name={self.name!r}, arch={self.arch!r})"
