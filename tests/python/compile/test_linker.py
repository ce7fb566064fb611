"""The linker, and the PTX and NVVM programs."""

import io
import pickle
import queue
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import IS_REFERENCE, CUDAError, core, download, output_of, target, upload

pytestmark = [pytest.mark.nvidia_compiler, pytest.mark.filterwarnings("ignore:NVRTC .* is newer")]

CALLER = """
extern __device__ float triple(float);
extern "C" __global__ void apply(float* x, float value) { *x = triple(value); }
template <class T> __global__ void typed(T* x, T value) { *x = triple(value); }
"""
CALLEE = "__device__ float triple(float x) { return 3 * x; }"
NVVM_PRELUDE = """
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
"""  # noqa: E501
NVVM_KERNEL = """
declare float @CALLED(float)
define void @apply(float* %x, float %value) {
  %result = call float @CALLED(float %value)
  store float %result, float* %x
  ret void
}
@llvm.used = appending global [1 x i8*] [i8* bitcast (void (float*, float)* @apply to i8*)]
!nvvm.annotations = !{!1}
!1 = !{void (float*, float)* @apply, !"kernel", i32 1}
"""
NVVM_HELPER = "define float @helper(float %x) {\n  %y = fmul float %x, 3.0\n  ret float %y\n}\n"


def unit(source, kind="cubin", arch="sm_80", names=()):
    options = core.ProgramOptions(
        arch=arch, relocatable_device_code=True, link_time_optimization=kind == "ltoir"
    )
    return core.Program(source, "c++", options).compile(kind, names)


def linker(*inputs, arch="sm_80", **options):
    return core.Linker(*inputs, options=core.LinkerOptions(arch=arch, **options))


def nvvm_program(called, arch="sm_80", **options):
    source = NVVM_PRELUDE + NVVM_KERNEL.replace("CALLED", called)
    return core.Program(source, "nvvm", core.ProgramOptions(arch=arch, **options))


def applied(kernel, value, stream):
    x = upload(np.zeros(1, np.float32), stream)
    core.launch(stream, core.LaunchConfig(grid=1, block=1), kernel, x, value)
    return download(x, stream, np.float32)[0]


@pytest.fixture(scope="module")
def link_error():
    return target("bindings.nvjitlink").nvJitLinkError


def test_a_linker_joins_cubins_and_keeps_its_logs_once_closed():
    joiner = linker(unit(CALLER), unit(CALLEE), name="joined", verbose=True)
    code = joiner.link("cubin")
    assert (code.name, code.code_type, code.code[:4]) == ("joined", "cubin", b"\x7fELF")
    assert (core.Linker.which_backend(), joiner.handle != 0) == ("nvJitLink", True)
    joiner.close()
    assert (joiner.is_closed, joiner.handle, joiner.get_error_log()) == (True, 0, "")
    assert "apply" in joiner.get_info_log()
    with pytest.raises(RuntimeError, match="Linker has been closed"):
        joiner.link("cubin")


def test_link_time_optimization_inlines_across_inputs():
    joiner = linker(unit(CALLER, "ltoir"), unit(CALLEE, "ltoir"), link_time_optimization=True, ptx=True)
    ptx = joiner.link("ptx").code
    assert b".entry apply" in ptx
    assert b"call" not in ptx


@pytest.mark.cuspid_only
def test_one_linker_links_again_and_to_either_target():
    joiner = linker(unit(CALLER, "ltoir"), unit(CALLEE, "ltoir"), link_time_optimization=True)
    first = joiner.link("cubin").code
    assert b".entry apply" in joiner.link("ptx").code
    assert joiner.link("cubin").code == first
    with pytest.raises(ValueError, match=r"needs .*link_time_optimization"):
        linker(unit(CALLEE)).link("ptx")


@pytest.mark.cuspid_only
@pytest.mark.parametrize("kind", ["cubin", "ptx", "ltoir"])
def test_names_and_parameter_types_survive_a_link_and_a_pickle(kind):
    inputs = unit(CALLER, kind, names=["typed<float>"]), unit(CALLEE, kind)
    code = pickle.loads(pickle.dumps(linker(*inputs, link_time_optimization=kind == "ltoir").link("cubin")))
    assert code.symbol_mapping == {"typed<float>": b"_Z5typedIfEvPT_S0_"}
    assert b".f32 apply_param_1" in pickle.dumps(code)


@pytest.mark.cuspid_only
def test_kernels_used_takes_name_expressions():
    inputs = unit(CALLER, "ltoir", names=["typed<float>", "typed<int>"]), unit(CALLEE, "ltoir")
    ptx = linker(*inputs, link_time_optimization=True, kernels_used=("typed<int>",)).link("ptx").code
    assert (b"typedIi" in ptx, b"typedIf" in ptx) == (True, False)


def test_an_unresolved_symbol_is_in_the_error_and_the_log(link_error):
    joiner = linker(unit(CALLER))
    with pytest.raises(link_error, match=r"(?s)nvJitLink error log.*triple") as caught:
        joiner.link("cubin")
    assert "triple" in joiner.get_error_log()
    assert pickle.loads(pickle.dumps(caught.value)).status == caught.value.status != 0


def test_bad_use_of_a_linker_is_named(link_error):
    with pytest.raises(ValueError, match="At least one ObjectCode"):
        linker()
    with pytest.raises(TypeError):
        linker(b"code")
    with pytest.raises(ValueError, match="Unsupported target type"):
        linker(unit(CALLEE)).link("fatbin")
    with pytest.raises(link_error):
        linker(core.ObjectCode.from_ptx(b"junk"))
    with pytest.warns(DeprecationWarning, match="numba_debug"):
        core.LinkerOptions(numba_debug=True)


@pytest.mark.cuspid_only
@pytest.mark.parametrize("kind", ["cubin", "ptx", "ltoir", "fatbin", "object", "library"])
def test_damaged_inputs_are_link_errors(kind, link_error):
    whole = unit(CALLEE, kind if kind in ("ptx", "ltoir") else "cubin").code
    for image in (b"", b"garbage" * 9, whole[:10], whole[: len(whole) - 20]):
        with pytest.raises(link_error):
            linker(
                getattr(core.ObjectCode, f"from_{kind}")(image), link_time_optimization=kind == "ltoir"
            ).link("cubin")


def test_objects_libraries_and_fatbins_from_nvcc_link(tmp_path, link_error):
    nvcc = target("pathfinder").find_nvidia_binary_utility("nvcc")
    if nvcc is None:
        pytest.skip("needs nvcc")
    (tmp_path / "callee.cu").write_text(CALLEE)
    subprocess.run([nvcc, "-arch=sm_80", "-dc", "--keep", "callee.cu"], cwd=tmp_path, check=True)
    subprocess.run(["ar", "rc", "callee.a", "callee.o"], cwd=tmp_path, check=True)
    caller = unit(CALLER)
    for kind, file in [("object", "callee.o"), ("library", "callee.a"), ("fatbin", "callee.fatbin")]:
        callee = getattr(core.ObjectCode, f"from_{kind}")(str(tmp_path / file))
        assert b"triple" in linker(caller, callee).link("cubin").code
        if not IS_REFERENCE:
            with pytest.raises(link_error, match="Multiple definition of '_Z6triplef'"):
                linker(caller, callee, unit(CALLEE)).link("cubin")


@pytest.mark.gpu
@pytest.mark.cuspid_only
@pytest.mark.parametrize("kind", ["cubin", "ptx", "ltoir"])
def test_linked_kernels_run_and_convert_their_arguments(kind, stream):
    arch = f"sm_{stream.device.arch}"
    inputs = unit(CALLER, kind, arch, ["typed<float>"]), unit(CALLEE, kind, arch)
    code = core.Linker(*inputs, options={"link_time_optimization": kind == "ltoir"}).link("cubin")
    assert (
        applied(code.get_kernel("apply"), 2, stream)
        == applied(code.get_kernel("typed<float>"), 2, stream)
        == 6
    )


@pytest.mark.gpu
@pytest.mark.cuspid_only
def test_the_drivers_linker_stands_in():
    script = f"""
        import pytest, cuspid
        from cuspid.core import Linker, LinkerOptions, Program

        caller, callee = (cuspid.compile(s, relocatable_device_code=True) for s in {(CALLER, CALLEE)!r})
        joiner = Linker(caller, callee, options=LinkerOptions(max_register_count=32))
        x = cuspid.zeros(1, "float32")
        stream = cuspid.core.Device().default_stream
        kernel = joiner.link("cubin").get_kernel("apply")
        cuspid.core.launch(stream, cuspid.core.LaunchConfig(grid=1, block=1), kernel, x, 2)
        stream.sync()
        with pytest.raises(cuspid.CUDAError, match="(?s)Linker error log.*triple"):
            Linker(caller).link("cubin")
        with pytest.raises(ValueError, match="not supported by the driver API"):
            Linker(callee, options=LinkerOptions(time=True))
        with pytest.raises(ValueError, match="LTO-IR"):
            Linker(Program({CALLEE!r}, "c++").compile("ltoir"))
        with pytest.warns(DeprecationWarning, match="ftz"):
            Linker(callee, options=LinkerOptions(ftz=True))
        print(Linker.which_backend(), type(joiner.handle).__name__, cuspid.to_host(x)[0])
    """
    assert output_of(script, CUSPID_LINKER="driver") == "driver CUlinkState 6.0"


def test_ptx_source_compiles_to_a_cubin():
    ptx = nvvm_program("__nv_sqrtf", use_libdevice=True).compile("ptx").code.decode()
    compiler = core.Program(
        ptx, "ptx", core.ProgramOptions(arch="sm_80", name="from ptx", max_register_count=32)
    )
    code = compiler.compile("cubin")
    assert (compiler.backend, code.name, code.code[:4]) == ("nvJitLink", "from ptx", b"\x7fELF")
    with pytest.raises(ValueError, match="Unsupported target_type"):
        compiler.compile("ltoir")


@pytest.mark.cuspid_only
def test_options_that_a_back_end_lacks_are_reported(link_error):
    with pytest.warns(UserWarning, match="ignored for PTX source: use_fast_math, numba_debug"):
        broken = core.Program(
            ".version 8.0\nnonsense", "ptx", {"arch": "sm_80", "use_fast_math": True, "numba_debug": True}
        )
    with pytest.raises(link_error):
        broken.compile("cubin")
    with pytest.warns(UserWarning, match="ignored for NVVM IR: pch"):
        nvvm_program("helper", pch=True)
    with pytest.raises(CUDAError, match="not supported by NVVM backend: lineinfo"):
        nvvm_program("helper", lineinfo=True)


def test_nvvm_ir_compiles_with_further_modules_and_libdevice():
    helper = bytearray((NVVM_PRELUDE + NVVM_HELPER).encode())
    compiler = nvvm_program("helper", extra_sources=[("helper", helper)])
    assert (compiler.backend, compiler.handle != 0) == ("NVVM", True)
    assert b"mul.f32" in compiler.compile("ptx", logs=io.StringIO()).code
    assert b".extern .func" in nvvm_program("__nv_sqrtf").compile("ptx").code
    assert b"sqrt." in nvvm_program("__nv_sqrtf", use_libdevice=True).compile("ptx").code


def test_bad_nvvm_ir_raises_with_the_log():
    options = core.ProgramOptions(arch="sm_80")
    with pytest.raises(
        target("bindings.nvvm").nvvmError, match=r"(?s)ERROR_INVALID_IR \(6\).*NVVM program log.*parse"
    ):
        core.Program(b"not IR", "nvvm", options).compile("ptx")
    with pytest.raises(ValueError, match="Unsupported target_type"):
        nvvm_program("helper").compile("cubin")
    with pytest.raises(TypeError):
        core.Program(3, "nvvm", options)


@pytest.mark.gpu
@pytest.mark.cuspid_only
def test_nvvm_ir_runs_through_ptx_and_through_lto(stream):
    arch = f"sm_{stream.device.arch}"
    ptx = nvvm_program("__nv_sqrtf", arch, use_libdevice=True).compile("ptx")
    assert (
        applied(core.Program(ptx.code.decode(), "ptx").compile("cubin").get_kernel("apply"), 9, stream) == 3
    )
    inputs = nvvm_program("_Z6triplef", arch).compile("ltoir"), unit(CALLEE, "ltoir", arch)
    assert (
        applied(
            linker(*inputs, arch=arch, link_time_optimization=True).link("cubin").get_kernel("apply"),
            2,
            stream,
        )
        == 6
    )


@pytest.mark.cuspid_only
def test_a_link_error_names_the_input():
    options = core.ProgramOptions(arch="sm_80", name="the unit that calls.cu", relocatable_device_code=True)
    caller = core.Program(CALLER, "c++", options).compile("cubin")
    with pytest.raises(Exception, match=r"Undefined reference .* in 'the unit that calls.cu'"):
        linker(caller).link("cubin")


@pytest.mark.cuspid_only
@pytest.mark.parametrize(
    ("source", "symbol"),
    [(CALLEE, "_Z6triplef"), ("__device__ int count = 1;", "count"), ("__global__ void k() {}", "_Z1kv")],
)
def test_a_symbol_that_two_inputs_define_is_named(source, symbol, link_error):
    for kinds in [
        ("ltoir", "ltoir"),
        ("cubin", "cubin"),
        ("ltoir", "cubin"),
        ("ptx", "cubin"),
        ("ptx", "ptx"),
    ]:
        with pytest.raises(link_error, match=f"'{symbol}'"):
            linker(*(unit(source, kind) for kind in kinds), link_time_optimization="ltoir" in kinds).link(
                "cubin"
            )


@pytest.mark.cuspid_only
@pytest.mark.parametrize("kind", ["cubin", "ptx"])
def test_what_cxx_lets_every_unit_define_is_no_clash(kind):
    shared = """
        // .visible .func commented() {}
        template <class T> __device__ __noinline__ T twice(T x) { return 2 * x; }
        inline __device__ __noinline__ int one() { return 1; }
        static __device__ int own;
        constexpr float factor = 2;
        __device__ int later(int);
        extern __shared__ int dynamic[];
        template <int> __global__ void each() { printf("%d", twice(one()) + own++ + later(dynamic[0])); }
        template __global__ void each<1>();
    """
    first, second = unit(shared, kind), unit(shared + "__device__ int later(int x) { return x; }", kind)
    assert b"each" in linker(first, second).link("cubin").code


@pytest.mark.cuspid_only
@pytest.mark.parametrize("arch", ["sm_9", "9", "sm_", "sm_09", "sm_80x", "ampere", "sm_99999999999"])
def test_an_arch_of_the_wrong_form_is_refused(arch):
    with pytest.raises(ValueError, match="must be like sm_90"):
        linker(unit(CALLEE), arch=arch)


@pytest.mark.cuspid_only
@pytest.mark.parametrize("arch", ["sm_10", "sm_35", "sm_99", "sm_999", "sm_75f", "compute_11"])
def test_an_arch_that_does_not_exist_is_an_error(arch, link_error):
    with pytest.raises((link_error, ValueError)):
        linker(unit(CALLEE), arch=arch).link("cubin")


@pytest.mark.cuspid_only
def test_every_thread_can_link_after_an_input_was_refused():
    script = f"""
        import os, runpy, signal, warnings
        from concurrent.futures import ThreadPoolExecutor
        signal.alarm(60)
        warnings.simplefilter("ignore")
        globals().update(runpy.run_path({__file__!r}))
        caller, callees = unit(CALLER, "ptx"), [unit(CALLEE), unit(CALLEE, arch="sm_90")]

        def link(index):
            try:
                return linker(caller, callees[index]).link("cubin").code[1:4].decode()
            except Exception as error:
                return "forked" if "forked" in str(error) else type(error).__name__

        def link_in_a_child():
            if os.fork() == 0:
                signal.alarm(60)
                print(link(0), flush=True)
                os._exit(0)
            os.wait()

        print(link(0), flush=True)
        link_in_a_child()
        print(*ThreadPoolExecutor(4).map(link, [0, 0, 0, 1, 0, 0]), link(1), link(0), flush=True)
        link_in_a_child()
    """
    expected = "ELF ELF ELF ELF ELF nvJitLinkError ELF ELF nvJitLinkError ELF forked"
    assert output_of(script).split() == expected.split()


@pytest.mark.cuspid_only
def test_threads_can_finish_and_drop_the_linkers_of_others():
    kinds = "ptx", "cubin", "ltoir"
    callers, callees = ([unit(source, kind) for kind in kinds] for source in (CALLER, CALLEE))
    waiting = queue.SimpleQueue()

    def pass_one_on(seed):
        choose = random.Random(seed).choice
        inputs = choose(callers), choose(callees)
        waiting.put(linker(*inputs, link_time_optimization=any(x.code_type == "ltoir" for x in inputs)))
        if seed >= 3:
            oldest = waiting.get()
            return seed % 2 or b"apply" in oldest.link("cubin").code
        return True

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(pass_one_on, range(80)))


def needs_nvjitlink(*version):
    if target("bindings.nvjitlink").version() < version:
        pytest.skip(f"needs nvJitLink {version}")


@pytest.mark.parametrize("kind", ["cubin", "ltoir"])
def test_an_incremental_link_can_be_finished_later(kind):
    needs_nvjitlink(13, 2)
    options = {"link_time_optimization": True} if kind == "ltoir" else {}
    part = linker(unit(CALLER, kind), incremental=True, **options).link("cubin")
    whole = linker(part, unit(CALLEE)).link("cubin")
    assert b"apply" in whole.code
    with pytest.raises(Exception, match="triple"):
        linker(part).link("cubin")


def test_ltoir_can_be_linked_to_ltoir():
    needs_nvjitlink(13, 3)
    inputs = unit(CALLER, "ltoir"), unit(CALLEE, "ltoir")
    joined = linker(*inputs, link_time_optimization=True).link("ltoir")
    assert joined.code_type == "ltoir"
    assert b".entry apply" in linker(joined, link_time_optimization=True, ptx=True).link("ptx").code
    with pytest.raises(ValueError, match="link_time_optimization"):
        linker(unit(CALLEE)).link("ltoir")
    with pytest.raises(ValueError, match="LTOIR"):
        linker(inputs[0], unit(CALLEE), link_time_optimization=True).link("ltoir")
