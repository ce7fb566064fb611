"""What cuspid.compile adds to a Program: warnings, advice, and its memory of earlier calls."""

import os
import time

import pytest

import cuspid
from support import NVRTCError, core, output_of

pytestmark = pytest.mark.cuspid_only

SET = "template <int A, int B> __global__ void set(int* x) { *x = A * B * FACTOR; }"


def result_of(kernel):
    out = cuspid.zeros(1, "i4")
    kernel(out, grid=1, block=1)
    return cuspid.to_host(out)[0]


def test_a_macro_may_be_a_number_and_a_name_has_many_spellings(device):
    code = cuspid.compile(SET, name_expressions=["set<8, 2>"], define_macro=[("FACTOR", 3), ("ON", True)])
    assert result_of(code.get_kernel("set<8,2>")) == 48
    assert code.get_kernel(" set< 8 , 2 >") == code.get_kernel("set<8, 2>")


@pytest.mark.parametrize("macro", [("A=2", "B=7"), "A B=1", "1A", ("A", "1\n#define B")])
def test_a_macro_that_would_be_misread_is_refused(macro):
    with pytest.raises(ValueError, match="define_macro"):
        cuspid.compile("", arch="sm_80", define_macro=macro)


def test_a_file_name_given_as_text_suggests_a_path():
    with pytest.raises(ValueError, match=r"Path\('kernels/scale\.cu'\)"):
        cuspid.compile("kernels/scale.cu", arch="sm_80")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_named_with_its_file(tmp_path, encoding):
    (tmp_path / "wide.cu").write_text("#define A 1\r\nconstexpr int b = A;\r\n", encoding)
    with pytest.raises(ValueError, match=r"wide\.cu is in UTF-16"):
        cuspid.compile(tmp_path / "wide.cu", arch="sm_80")
    with pytest.raises(ValueError, match=r"wide\.cu is in UTF-16"):
        cuspid.compile('#include "wide.cu"\n', arch="sm_80", include_path=tmp_path)
    assert cuspid.compile(
        '#ifdef _WIN32\n#include "wide.cu"\n#endif\n', arch="sm_80", include_path=tmp_path
    ).code


def test_a_pipe_is_no_header(tmp_path):
    os.mkfifo(tmp_path / "pipe.h")
    with pytest.raises(ValueError, match=r"pipe\.h is a pipe"):
        cuspid.compile('#include "pipe.h"\n', arch="sm_80", include_path=tmp_path)


@pytest.mark.parametrize(("depth", "limit"), [(30_000, "16384"), (300, "256 levels")])
def test_a_name_expression_has_limits(depth, limit):
    with pytest.raises(ValueError, match=f"limit is {limit}"):
        cuspid.compile(SET, arch="sm_80", name_expressions=["k<" * depth + "int" + ">" * depth])


def test_a_warning_is_shown_on_every_kind_of_hit(tmp_path):
    source = "__device__ int forgets() {}\n__global__ void k(int* x) { *x = forgets(); }"
    for cache in [core.utils.FileStreamProgramCache(tmp_path), True]:
        for _ in range(2):
            with pytest.warns(UserWarning, match="return"):
                assert "return" in cuspid.compile(source, arch="sm_80", cache=cache).log


@pytest.mark.nvidia_compiler
@pytest.mark.filterwarnings("error")
def test_a_report_is_in_the_log_and_is_no_warning():
    assert "registers" in cuspid.compile("__global__ void k() {}", arch="sm_80", ptxas_options=["-v"]).log


def test_a_repeated_call_sees_every_change_of_its_headers(device, tmp_path):
    header, source = tmp_path / "late/factor.h", '#include "factor.h"\n' + SET
    options = {"name_expressions": ["set<1, 1>"], "include_path": [tmp_path / "early", header.parent]}
    for factor, file in [(2, header), (3, header), (4, tmp_path / "early/factor.h")]:
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"#define FACTOR {factor}\n")
        time.sleep(0.03)  # A file that was only just written is never trusted.
        code = cuspid.compile(source, **options)
        assert result_of(code.get_kernel("set<1, 1>")) == factor
    file.unlink()
    header.unlink()
    with pytest.raises(NVRTCError, match=r"factor\.h"):
        cuspid.compile(source, **options)


@pytest.mark.parametrize(
    "source",
    [
        "__device__ int n; __global__ void k(int* x) { *x = ++n; }",
        "__global__ void k(int* x) { static int n; *x = ++n; }",
    ],
)
def test_each_result_has_variables_of_its_own(device, source):
    first = cuspid.compile(source).get_kernel("k")
    assert [result_of(first), result_of(first), result_of(cuspid.compile(source).get_kernel("k"))] == [
        1,
        2,
        1,
    ]


@pytest.mark.nvidia_compiler
@pytest.mark.parametrize(
    ("source", "is_shared"),
    [
        ('__global__ void k(double* x) { __shared__ int s; assert(s++); printf("%f", sin(*x)); }', True),
        ("__global__ void k(int* x) { static int n; *x = ++n; }", False),
        ("__device__ int __n; __global__ void k() { ++__n; }", False),
        ("__constant__ int n; __global__ void k(int* x) { *x = n; }", False),
    ],
)
def test_repeated_calls_share_code_that_has_no_variables(source, is_shared):
    assert (cuspid.compile(source, arch="sm_90") == cuspid.compile(source, arch="sm_90")) == is_shared


def test_a_later_result_has_the_default_attributes(device):
    def kernel():
        return cuspid.compile("__global__ void tuned() {}").get_kernel("tuned")

    default = kernel().attributes.preferred_shared_memory_carveout
    kernel().attributes.preferred_shared_memory_carveout = 25
    assert kernel().attributes.preferred_shared_memory_carveout == default != 25


@pytest.mark.nvidia_compiler
def test_only_the_latest_calls_are_remembered():
    first = cuspid.compile("// First.", arch="sm_80")
    assert cuspid.compile("// First.", arch="sm_80") == first
    for filler in "ab":
        cuspid.compile("", arch="sm_80", headers={"large.h": filler * 2**25})
    assert cuspid.compile("// First.", arch="sm_80") != first


def test_a_file_of_code_is_read_when_it_is_given(device, tmp_path):
    codes = []
    for factor in (2, 3):
        built = cuspid.compile(SET, name_expressions=["set<1, 1>"], define_macro=("FACTOR", factor))
        (tmp_path / "k.cubin").write_bytes(built.code)
        codes.append(core.ObjectCode.from_cubin(str(tmp_path / "k.cubin")))
    assert [result_of(code.get_kernel("set<1, 1>")) for code in codes] == [2, 3]


@pytest.mark.gpu
def test_a_child_can_use_cuda_after_a_compile_and_a_link_for_an_explicit_arch(device):
    script = f"""
        import os, warnings, cuspid
        from cuspid.core import Device, Linker, Program
        warnings.filterwarnings("ignore", ".*multi-threaded")  # The linker's threads are idle.
        options = {{"arch": "sm_{device.arch}"}}
        cuspid.compile("__global__ void k() {{}} // {time.time()}", **options)
        Linker(Program("__global__ void k() {{}}", "c++", options).compile("ltoir"),
               options=options | {{"link_time_optimization": True}}).link("cubin")
        if os.fork() == 0:
            print(cuspid.to_host(cuspid.zeros(1, "i4")), flush=True)
            os._exit(0)
        os.wait()
    """
    assert output_of(script) == "[0]"
