"""Each option changes the code or the log as NVIDIA's documentation says."""

import functools
import io
import re
import textwrap

import pytest

from support import NVRTCError, core, driver_version, output_of, target

pytestmark = [
    pytest.mark.cuspid_only,
    pytest.mark.nvidia_compiler,
    pytest.mark.filterwarnings("ignore:NVRTC .* is newer"),
]

ARITHMETIC = """
__device__ int used = 1, spare = 2;
__device__ float twice(float x) { return x + x; }
extern "C" __global__ void k(float* x, float* y) {
  int idle;
  y[0] = x[0] / x[1] + used; y[1] = sqrtf(x[2]); y[2] = x[3] * x[4] + x[5]; y[3] = twice(sinf(x[6]));
}
extern "C" __global__ void other() {}
"""
NVVM_PRELUDE = """
target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
declare float @llvm.nvvm.sqrt.f(float)
"""
LOOP = "__global__ void k(float* __restrict__ x, int n) { for (int i = 0; i < n; ++i) x[i] = x[i] * x[0]; }"


def outcome(source, kind, options):
    """The code and the log, or the error."""
    log = io.StringIO()
    try:
        program = core.Program(
            source, "c++", {"arch": "sm_100" if "float128" in source else "sm_80", **options}
        )
        return program.compile(kind, logs=log).code.decode("latin-1") + log.getvalue()
    except NVRTCError as error:
        return str(error)


@functools.cache
def default_outcome(source, kind):
    return outcome(source, kind, {})


def differs_in(pattern, one, other):
    return bool(re.search(pattern, one)) != bool(re.search(pattern, other))


@pytest.mark.parametrize(
    ("options", "pattern", "source"),
    [
        ({"arch": "sm_90"}, "target sm_90", None),
        ({"relocatable_device_code": True}, r"\.visible \.func", None),
        ({"debug": True}, "debug_info", None),
        ({"lineinfo": True}, r"\.loc\s", None),
        ({"ftz": True}, r"div\.rn\.ftz", None),
        ({"prec_sqrt": False}, r"sqrt\.approx", None),
        ({"prec_div": False}, r"div\.full", None),
        ({"fma": False}, r"add\.rn", None),
        ({"use_fast_math": True}, r"sin\.approx", None),
        ({"restrict": True}, r"ld\.global\.nc", "__global__ void k(int* x, int* y) { *y = *x + 1; }"),
        (
            {"extensible_whole_program": True},
            "is undefined",
            "__global__ void k(int* x) { cudaGetDevice(x); }",
        ),
        ({"ofast_compile": "max"}, r"\.func.*twice", None),
        ({"fdevice_syntax_only": True}, r"sqrt\.rn", None),
        ({"disable_warnings": True}, "never referenced", None),
        ({"no_display_error_number": True}, "#177", None),
        ({"diag_suppress": 177}, "never referenced", None),
        ({"diag_error": 177}, "error: variable", None),
        ({"brief_diagnostics": True}, "int idle;", None),
        ({"optimization_info": "inline"}, "inlined into", None),
        ({"time": "-"}, "phase name", None),
        ({"define_macro": ("A", 2)}, "error", "static_assert(A == 2);"),
        ({"pre_include": "cuda/std/climits"}, "error", "static_assert(CHAR_BIT == 8);"),
        ({"std": "c++20"}, "error", "static_assert(__cplusplus == 202002);"),
        ({"builtin_move_forward": False}, "error", "using std::move;"),
        ({"builtin_initializer_list": False}, "error", "using std::initializer_list;"),
        ({"device_as_default_execution_space": True}, "error", "int plain() { return 1; }"),
        ({"device_int128": True}, "error", "static_assert(__CUDACC_RTC_INT128__);"),
        (
            {"device_float128": True},
            "error",
            "__device__ __float128 x; static_assert(__CUDACC_RTC_FLOAT128__);",
        ),
        ({"minimal": True}, "error", "__device__ cudaError_t status;"),
        ({"frandom_seed": "7"}, "_00000007", "namespace { __global__ void k() {} } __device__ auto* p = k;"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_compiler_option_shows_in_ptx_or_log(options, pattern, source):
    source = source or ARITHMETIC
    assert differs_in(pattern, outcome(source, "ptx", options), default_outcome(source, "ptx"))


@pytest.mark.parametrize(
    ("options", "base", "kind", "pattern"),
    [
        ({"ptxas_options": "-v"}, {}, "cubin", "registers"),
        ({"undefine_macro": "twice"}, {"define_macro": "twice=1"}, "ptx", "error"),
        ({"diag_warn": 177}, {"diag_error": 177}, "ptx", "error"),
        ({"max_register_count": 24}, {}, "cubin", "-maxrregcount"),
        ({"split_compile": 2}, {}, "cubin", "-split-compile 2"),
        ({"device_code_optimize": True}, {"debug": True}, "ptx", r"\.func.*twice"),
    ],
)
def test_an_option_shows_in_a_cubin_or_beside_another(options, base, kind, pattern):
    assert differs_in(pattern, outcome(ARITHMETIC, kind, options | base), outcome(ARITHMETIC, kind, base))


@pytest.mark.parametrize("kind", ["ptx", "cubin", "ltoir"])
def test_an_option_that_sticks_in_nvrtc_leaves_later_compiles_alone(kind):
    source = (
        "__device__ int one() { return 1; } __global__ void k(int* x, int* y) { *y = *x + one(); y[1] = *x; }"
    )
    assert "error" not in outcome(source, kind, {"restrict": True, "optimization_info": "inline"})
    later = outcome(source, "ptx", {})
    assert (later.count("ld.global.u32"), "inlined" in later) == (2, False)


def test_the_options_that_name_files_take_effect(tmp_path):
    (tmp_path / "beside.h").write_text("__device__ int found;\n")
    source, name = '#include "beside.h"\n', {"name": tmp_path / "k.cu"}
    assert "open source file" in outcome(source, "ptx", name | {"no_source_include": True})
    assert "found" in outcome(source, "ptx", name | {"fdevice_time_trace": tmp_path / "trace"})
    assert list(tmp_path.glob("trace*"))
    assert "creating" in outcome(source, "ptx", name | {"pch": True, "pch_dir": tmp_path})
    assert list(tmp_path.glob("*.pch"))
    assert "precompiled" not in outcome(source, "ptx", name | {"pch": True, "pch_messages": False})


def test_the_options_that_tune_precompiled_headers_take_effect(tmp_path):
    (tmp_path / "one.h").write_text(
        "template <class T> __device__ T f() { return 1; }\ninline __device__ int g() { return f<int>(); }\n"
    )

    def log(folder, **options):
        (tmp_path / folder).mkdir(exist_ok=True)
        options |= {"name": tmp_path / "k.cu", "pch": True, "pch_dir": tmp_path / folder}
        return outcome('#include "one.h"\n__global__ void k(int* x) { *x = g(); }', "ptx", options)

    assert "signature probe" not in log("early") + log("late", instantiate_templates_in_pch=False)
    early, late = (next((tmp_path / folder).glob("*.pch")).stat().st_size for folder in ("early", "late"))
    assert early > late
    assert "do not match" in log("early", define_macro="A")
    assert "do not match" not in log("early", define_macro="B", pch_verbose=False)


def test_numba_debug_changes_the_debug_information():
    changed = outcome(ARITHMETIC, "ptx", {"debug": True, "numba_debug": True})
    if "unrecognized option" in changed:
        pytest.skip("this NVRTC lacks the option")
    assert ".debug_info" in changed
    assert changed != outcome(ARITHMETIC, "ptx", {"debug": True})


@functools.cache
def unit(kind, **options):
    return core.Program(
        ARITHMETIC, "c++", {"arch": "sm_80", "relocatable_device_code": True, **options}
    ).compile(kind)


def linked(kind, options, **unit_options):
    linker = core.Linker(
        unit("ltoir", **unit_options), options={"arch": "sm_80", "link_time_optimization": True, **options}
    )
    return linker.link(kind).code.decode("latin-1") + linker.get_info_log()


@pytest.mark.parametrize(
    ("options", "kind", "pattern"),
    [
        ({"ftz": True}, "ptx", r"div\.rn\.ftz"),
        ({"prec_div": False}, "ptx", r"div\.full"),
        ({"lineinfo": True}, "cubin", r"\.debug_line"),
        ({"debug": True}, "cubin", r"-g "),
        ({"fma": False}, "ptx", r"add\.rn"),
        ({"kernels_used": "k"}, "ptx", "entry other"),
        ({"optimize_unused_variables": True}, "ptx", "spare"),
        ({"max_register_count": 24}, "cubin", "-maxrregcount"),
        ({"optimization_level": 0}, "cubin", "-O 0"),
        ({"ptxas_options": "-v"}, "cubin", "Function properties"),
        ({"verbose": True}, "cubin", "registers"),
        ({"time": True}, "cubin", "(?i)time"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_linker_option_shows(options, kind, pattern):
    assert differs_in(pattern, linked(kind, options), linked(kind, {}))


def test_the_linker_sets_the_precision_of_roots_that_the_compiler_left_open():
    source = (
        NVVM_PRELUDE
        + "define float @root(float %x) { %y = call float @llvm.nvvm.sqrt.f(float %x) ret float %y }"
    )
    caller = 'extern "C" __device__ float root(float); __global__ void k(float* x) { *x = root(*x); }'
    inputs = [
        core.Program(*text, {"arch": "sm_80"}).compile("ltoir")
        for text in [(source, "nvvm"), (caller, "c++")]
    ]
    for is_precise, instruction in [(True, b"sqrt.rn"), (False, b"sqrt.approx")]:
        options = {"arch": "sm_80", "link_time_optimization": True, "prec_sqrt": is_precise}
        assert instruction in core.Linker(*inputs, options=options).link("ptx").code


def test_the_linker_keeps_what_is_used():
    assert "spare" in linked("ptx", {"optimize_unused_variables": True, "variables_used": "spare"})


def test_the_optimiser_can_run_before_the_link():
    unoptimised = {"optimization_level": 0}
    assert differs_in("sqrtf", linked("ptx", unoptimised, gen_opt_lto=True), linked("ptx", unoptimised))


@pytest.mark.parametrize("option", ["split_compile", "split_compile_extended"])
def test_a_count_of_threads_reaches_the_linker_and_leaves_the_code_alone(option):
    assert linked("cubin", {option: 2}) == linked("cubin", {})
    with pytest.raises(Exception, match=f"-{option.replace('_', '-')} must be non-negative"):
        linked("ptx", {option: -1})


def test_extra_vectorization_is_accepted():
    """It is a hint, and no kernel is known whose code it changes."""
    assert ".entry" in outcome(LOOP, "ptx", {"extra_device_vectorization": True})


def test_the_options_of_the_linker_apply_to_ptx_source():
    def compiled(**options):
        log = io.StringIO()
        program = core.Program(unit("ptx", lineinfo=True).code.decode(), "ptx", {"arch": "sm_80", **options})
        return program.compile("cubin", logs=log).code.decode("latin-1") + log.getvalue()

    plain = compiled()
    assert differs_in("-g ", compiled(debug=True), plain)
    changed = compiled(max_register_count=24, lineinfo=True, ptxas_options="-v", time="-")
    for pattern in "-maxrregcount", "-lineinfo|-generate-line-info", "Function properties", "(?i)time":
        assert differs_in(pattern, changed, plain), pattern


@pytest.mark.parametrize(
    ("options", "pattern"),
    [
        ({"ftz": True}, r"\.ftz"),
        ({"prec_div": False}, r"div\.full"),
        ({"prec_sqrt": False}, r"sqrt\.approx"),
        ({"fma": False}, r"add\.rn"),
        ({"device_code_optimize": False}, "triple"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_an_option_of_nvvm_shows(options, pattern):
    source = NVVM_PRELUDE + textwrap.dedent("""
        define internal float @triple(float %x) { %y = fmul float %x, 3.0 ret float %y }
        define float @work(float %x, float %y) {
          %root = call float @llvm.nvvm.sqrt.f(float %x)
          %kept = call float @triple(float %root)
          %ratio = fdiv float %kept, %y
          %product = fmul float %ratio, %x
          %sum = fadd float %product, %y
          ret float %sum
        }
    """)
    changed, plain = (
        core.Program(source, "nvvm", {"arch": "sm_80", **given}).compile("ptx").code.decode()
        for given in (options, {})
    )
    assert differs_in(pattern, changed, plain)


@pytest.mark.gpu
def test_the_drivers_cache_hides_no_log_and_can_be_left_out(tmp_path):
    script = f"""
        import io, pathlib
        from cuspid.core import Device, Linker, Program

        def cached():
            return sum(file.is_file() for file in pathlib.Path({str(tmp_path)!r}).glob("*/**/*"))

        def link(**options):
            linker = Linker(ltoir, options=dict(link_time_optimization=True, **options))
            linker.link("cubin")
            return linker.get_info_log()

        Device().set_current()
        ltoir = Program({ARITHMETIC!r}, "c++", dict(no_cache=True)).compile("ltoir")
        Program({ARITHMETIC!r}, "c++", dict(no_cache=True)).compile("cubin")
        link(no_cache=True)
        assert cached() == 0
        link()
        assert cached() > 0
        for _ in range(2):
            log = io.StringIO()
            Program({ARITHMETIC!r}, "c++", dict(ptxas_options="-v")).compile("cubin", logs=log)
            print("registers" in log.getvalue(), "registers" in link(verbose=True))
    """
    assert output_of(script, CUDA_CACHE_PATH=tmp_path, CUDA_CACHE_DISABLE=None).split() == ["True"] * 4


@pytest.mark.gpu
def test_the_options_of_the_drivers_linker_show():
    script = f"""
        from cuspid.core import Linker, Program

        options = dict(arch="compute_75", relocatable_device_code=True, lineinfo=True)
        ptx = Program({ARITHMETIC!r}, "c++", options).compile("ptx")

        def linked(**options):
            linker = Linker(ptx, options=dict(no_cache=True, **options))
            return linker.link("cubin").code + linker.get_info_log().encode()

        plain = linked()
        print(b"registers" in linked(verbose=True), b".debug_line" in linked(lineinfo=True))
        for options in dict(max_register_count=24), dict(optimization_level=0), dict(debug=True):
            print(linked(**options) != plain == linked())
    """
    if target("bindings.nvrtc").nvrtcVersion()[1:] > driver_version():
        pytest.skip("the driver cannot read this NVRTC's PTX")
    assert output_of(script, CUSPID_LINKER="driver").split() == ["True"] * 5
