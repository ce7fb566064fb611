"""Compiling C++, which needs no device when the arch is given."""

import gc
import io
import pickle
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import CUDAError, NVRTCError, core, output_of

KERNEL = 'extern "C" __global__ void one(float* x) { *x = 1; }\n'
TEMPLATE = "template <class T> __global__ void fill(T* x, T value) { *x = value; }\n"


def program(source=KERNEL, **options):
    return core.Program(source, "c++", core.ProgramOptions(arch="sm_80", **options))


def test_a_program_describes_itself_and_its_code():
    compiler = core.Program(TEMPLATE, "C++", core.ProgramOptions(name="fill.cu", arch="sm_80"))
    code = compiler.compile("CUBIN", ["fill<int>"])
    assert (compiler.backend, repr(compiler), compiler.pch_status) == (
        "NVRTC",
        "<Program backend='NVRTC'>",
        None,
    )
    assert int(compiler.handle) != 0
    assert (code.name, code.code_type) == ("fill.cu", "cubin")
    assert code.symbol_mapping == {"fill<int>": b"_Z4fillIiEvPT_S0_"}


def test_a_closed_program_refuses_to_compile():
    compiler = program()
    compiler.close()
    compiler.close()
    assert (compiler.is_closed, int(compiler.handle), compiler.backend) == (True, 0, "NVRTC")
    with pytest.raises(RuntimeError, match="Program has been closed"):
        compiler.compile("cubin")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: core.Program(KERNEL, "fortran", {"arch": "sm_80"}), RuntimeError, "Unsupported code_type"),
        (lambda: core.Program(KERNEL.encode(), "c++", {"arch": "sm_80"}), TypeError, "str"),
        (lambda: core.Program(KERNEL, "c++", {"arch": "sm_80", "speed": 9}), TypeError, "speed"),
        (lambda: core.Program(KERNEL, "c++", "sm_80"), TypeError, "must be provided as an object"),
        (lambda: program().compile("exe"), ValueError, "Unsupported target_type"),
        (lambda: program().compile("fatbin"), ValueError, "Unsupported target_type"),
        (lambda: program(extra_sources=[("a", "b")]), ValueError, "extra_sources is not supported"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_an_error_shows_the_file_the_line_and_the_message():
    with pytest.raises(NVRTCError, match="NVRTC_ERROR_COMPILATION") as caught:
        program("\n\n__global__ void k() { missing_name(); }", name="shaders/blur.cu").compile("cubin")
    assert "compilation log" in str(caught.value)
    assert "missing_name" in str(caught.value)
    assert "shaders/blur.cu(3)" in str(caught.value) or "shaders/blur.cu:3" in str(caught.value)


@pytest.mark.cuspid_only
@pytest.mark.parametrize(
    "call",
    [
        lambda: program("// one\n// two\0\n" + KERNEL),
        lambda: program(name="a\0b"),
        lambda: program(define_macro="A\0B").compile("cubin"),
        lambda: program(TEMPLATE).compile("cubin", ["fill<int>\0"]),
        lambda: core.Program(KERNEL, "c++", {"arch": "sm_80"}, headers={"a.h": "\0"}),
    ],
)
def test_a_nul_is_refused_wherever_it_would_cut_text_short(call):
    with pytest.raises(ValueError, match="NUL character"):
        call()


@pytest.mark.cuspid_only
@pytest.mark.nvidia_compiler
@pytest.mark.parametrize("saved", ["\ufeff" + KERNEL, KERNEL.replace("\n", "\r\n"), KERNEL + "// café\n"])
def test_source_as_editors_save_it_gives_the_same_code(saved):
    assert program(saved).compile("cubin").code == program().compile("cubin").code


@pytest.mark.nvidia_compiler
def test_warnings_go_to_the_log_and_a_clean_compile_writes_nothing():
    log = io.StringIO()
    program().compile("cubin", logs=log)
    assert log.getvalue() == ""
    program("__global__ void k() { int idle; }").compile("cubin", logs=log)
    assert "idle" in log.getvalue()


@pytest.mark.cuspid_only
@pytest.mark.nvidia_compiler
@pytest.mark.filterwarnings("ignore:NVRTC .* is newer")
def test_one_program_compiles_to_each_target_with_new_names():
    compiler = program(TEMPLATE)
    assert b".entry _Z4fillIfEvPT_S0_" in compiler.compile("ptx", ["fill<float>"]).code
    assert compiler.compile("cubin", ["fill<int>"]).code.startswith(b"\x7fELF")
    assert len(compiler.compile("ltoir", ["fill<char>"]).code) > 100


@pytest.mark.cuspid_only
@pytest.mark.nvidia_compiler
def test_options_that_cannot_give_a_cubin_are_reported():
    with pytest.raises(ValueError, match="no cubin for arch compute_80"):
        core.Program(KERNEL, "c++", {"arch": "compute_80"}).compile("cubin")
    with pytest.warns(UserWarning, match="link_time_optimization needs the target ltoir"):
        assert program(link_time_optimization=True).compile("cubin").code.startswith(b"\x7fELF")


@pytest.mark.cpu_device
@pytest.mark.parametrize(
    "call",
    [
        lambda: program().compile("ptx"),
        lambda: program().compile("ltoir"),
        lambda: core.Program(".version 8.0", "ptx"),
        lambda: core.Program("; empty", "nvvm"),
        lambda: core.Linker(core.ObjectCode.from_ptx(b".version 8.0")),
    ],
)
def test_the_cpu_device_refuses_what_needs_nvidias_compilers(call):
    with pytest.raises(CUDAError, match="CPU device only compiles C\\+\\+ source"):
        call()


@pytest.mark.nvidia_compiler
def test_a_precompiled_header_is_made_and_used(tmp_path):
    (tmp_path / "common.h").write_text("__device__ inline int seven() { return 7; }\n")
    source = '#include "common.h"\nextern "C" __global__ void k(int* x) { *x = seven(); }\n'
    header = str(tmp_path / "common.pch")
    making = program(source, include_path=str(tmp_path), create_pch=header)
    first = making.compile("cubin")
    assert making.pch_status == "created"
    assert (tmp_path / "common.pch").stat().st_size > 0
    assert len(program(source, include_path=str(tmp_path), use_pch=header).compile("cubin").code) == len(
        first.code
    )


@pytest.mark.cuspid_only
def test_the_source_of_a_debug_build_is_a_file_for_as_long_as_the_program(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    cycle = [program(lineinfo=True)]
    cycle.append(cycle)
    alive = weakref.ref(cycle[0])
    assert [file.read_text() for file in tmp_path.rglob("*.cu")] == [KERNEL]
    del cycle
    gc.collect()
    assert alive() is None
    assert list(tmp_path.iterdir()) == []


@pytest.mark.cuspid_only
def test_threads_share_a_program_while_it_is_closed():
    compiler = program(TEMPLATE)

    def work(name):
        try:
            return list(compiler.compile("cubin", [name]).symbol_mapping)
        except RuntimeError as error:
            assert "has been closed" in str(error)
            return [name]

    names = ["fill<int>", "fill<float>", "fill<char>"]
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(work, names)
        first = next(results)
        compiler.close()
    assert [first, *results] == [[name] for name in names]


@pytest.mark.cuspid_only
def test_a_script_ends_quietly_while_daemon_threads_compile():
    script = """
        import threading
        import cuspid

        def work(started):
            while True:
                cuspid.compile("__global__ void k(float* x) { *x = sinf(*x); }", arch="sm_80", cache=False)
                started.set()

        started = threading.Event()
        for _ in range(3):
            threading.Thread(target=work, args=[started], daemon=True).start()
        print(started.wait(60))
    """
    assert output_of(script) == "True"


def test_compiled_code_survives_pickling():
    code = program(TEMPLATE, name="fill").compile("cubin", ["fill<int>"])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        copy = pickle.loads(pickle.dumps(code))
    assert (copy.code, copy.code_type, copy.name) == (code.code, "cubin", "fill")
    assert copy.symbol_mapping == code.symbol_mapping


@pytest.mark.nvidia_compiler
@pytest.mark.cuspid_only  # cuda.core 1.2 raises TypeError as it stores the status.
def test_a_precompiled_header_that_outgrows_its_heap_is_still_made(tmp_path):
    (tmp_path / "numbers.h").write_text("constexpr int two = 2;")
    script = f"""
        from support import core, target
        assert target("bindings.nvrtc").nvrtcSetPCHHeapSize(4096) == (0,)
        source = '#include "numbers.h"\\n__global__ void set(int* x) {{ *x = two; }}'
        path = {str(tmp_path / "numbers.pch")!r}
        options = dict(arch="sm_80", include_path={str(tmp_path)!r}, no_cache=True)
        creating = core.Program(source, "c++", core.ProgramOptions(create_pch=path, **options))
        using = core.Program(source, "c++", core.ProgramOptions(use_pch=path, **options))
        creating.compile("cubin")
        print(b"_Z3setPi" in using.compile("cubin").code, creating.pch_status)
    """
    assert output_of(script).endswith("True created")
