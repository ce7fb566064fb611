"""How the CPU device compiles, and what it refuses."""

import os
import pickle
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support import CUDAError, NVRTCError, core, download, output_of, upload

pytestmark = pytest.mark.cpu_device

ANSWER = 'extern "C" __global__ void answer(int* out) { *out = VALUE; }'


def compile_source(source, *name_expressions, **options):
    return core.Program(source, "c++", core.ProgramOptions(**options)).compile("cubin", name_expressions)


def answer_of(code, stream):
    out = upload(np.zeros(1, np.int32), stream)
    core.launch(stream, core.LaunchConfig(grid=1, block=1), code.get_kernel("answer"), out)
    return download(out, stream, np.int32)[0]


@pytest.fixture(scope="module")
def code():
    return compile_source(ANSWER, define_macro="VALUE=42")


def test_an_error_shows_the_name_line_and_text_of_the_source():
    source = (
        "__global__ void __launch_bounds__(\n32) k(int a,\nint b) {\n  extern __shared__ int s[];\n  oops; }"
    )
    with pytest.raises(NVRTCError, match=r'my "é" k\.cu:5: error: .*oops.*\n +oops; }'):
        compile_source(source, name='my "é" k.cu')


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('__global__ void k(int* p) { asm volatile("mov.u32 %0, %%smid;" : "=r"(*p)); }', "no inline PTX"),
        ("__global__ void __cluster_dims__(2) k() {}", "no clusters"),
        ("#include <stdio.h>", "has only <cooperative_groups.h>"),
        ("__device__ void absent();\n__global__ void k() { absent(); }", "undefined"),
        (
            "__global__ void k(int* p) { __shared__ int s[12289]; s[*p] = 1; *p = s[2]; }",
            "49156 bytes.* 49152",
        ),
        ("struct Big { char c[32765]; };\n__global__ void k(Big) {}", "32765 bytes.* 32764"),
        ("__device__ void* p = malloc(4);", "dynamic initialization"),
    ],
)
def test_what_cannot_run_is_refused_with_the_reason(source, words):
    with pytest.raises(NVRTCError, match=words):
        compile_source(source)


def test_a_name_expression_must_name_a_kernel_or_a_variable():
    with pytest.raises(NVRTCError, match="'helper' is neither"):
        compile_source("__device__ void helper() {}", "helper")


def test_keywords_in_literals_and_ptx_that_is_not_used_do_no_harm(stream):
    source = r"""
        inline __device__ void unused() { asm("exit;"); }
        #define VALUE sizeof("__global__ {\" extern __shared__") + sizeof(R"x(asm(")")x") + '{' + 1'000
    """
    assert answer_of(compile_source(source + ANSWER), stream) == 32 + 8 + ord("{") + 1000


def test_files_as_users_save_them(stream, tmp_path, monkeypatch):
    folder = tmp_path / "café $(x) 'a b'"
    folder.mkdir()
    (folder / "größe.h").write_bytes(b"\xef\xbb\xbf#define VALUE \\\r\n  BASE + 2\r\n")
    (folder / "first.h").write_text("#include <cuda/std/cstdint>\n#define BASE cuda::std::uint8_t(256 + 40)")
    monkeypatch.setenv("TMPDIR", str(folder))
    source = '\ufeff#include "größe.h"\r\n' + ANSWER + " // é"
    code = compile_source(source, include_path=str(folder), pre_include="first.h")
    assert answer_of(code, stream) == 42
    assert sorted(path.name for path in folder.iterdir()) == ["first.h", "größe.h"]


def test_random_signatures_get_their_arguments(stream):
    types = {"signed char": np.int8, "short": np.int16, "unsigned": np.uint32, "long long": np.int64}
    types |= {"float": np.float32, "double": np.float64}
    generator = random.Random(5)
    signatures = [generator.choices(list(types), k=generator.randrange(24)) for _ in range(16)]
    source = ""
    for k, signature in enumerate(signatures):
        parameters = "".join(f"const {name} p{i}, " for i, name in enumerate(signature))
        body = "".join(f"out[{i}] = p{i};" for i in range(len(signature)))
        source += f'extern "C" __global__ void k{k}({parameters}double* out) {{ {body} }}\n'
    code, out = compile_source(source), upload(np.zeros(24), stream)
    for k, signature in enumerate(signatures):
        values = [types[name](generator.randrange(128)) for name in signature]
        core.launch(stream, core.LaunchConfig(grid=1, block=1), code.get_kernel(f"k{k}"), *values, out)
        assert list(download(out, stream, np.float64)[: len(values)]) == values


def test_equal_programs_give_equal_images(code):
    assert compile_source(ANSWER, define_macro="VALUE=42").code == code.code


def test_an_image_survives_a_pickle(code, stream):
    assert answer_of(pickle.loads(pickle.dumps(code)), stream) == 42


def test_loading_and_unloading_leaves_nothing_behind(code, stream):
    wide = compile_source(
        "__shared__ int s[12000];" + ANSWER, define_macro="VALUE=(s[11999 - *out]=7, s[11999])"
    )
    images = {42: code.code, 7: wide.code}

    def held_after(rounds):
        for value, image in list(images.items()) * rounds:
            assert answer_of(core.ObjectCode.from_cubin(image), stream) == value
        return Path("/proc/self/maps").read_text().count("cuspid-kernels"), len(os.listdir("/proc/self/fd"))

    assert np.all(np.subtract(held_after(2), held_after(50)) >= -5)  # The latest may still be in use.


@pytest.mark.parametrize(("position", "words"), [(8, "has format 25"), (30, "damaged"), (-100, "damaged")])
def test_a_changed_image_is_refused(code, device, position, words):
    image = bytearray(code.code)
    image[position] ^= 0xFF
    with pytest.raises(CUDAError, match=words):
        core.ObjectCode.from_cubin(bytes(image)).get_kernel("answer")


def test_the_compiler_has_the_version_of_the_driver():
    script = "import support; print(support.compiled('static_assert(CUDART_VERSION == 12040);').code_type)"
    assert output_of(script, CUSPID_CPU_DRIVER_VERSION="12.4", CUSPID_CPU_NVRTC=0) == "cubin"


def runs_of_gcc(source, folder):
    """On the preprocessed source."""
    compiler, calls = folder / "c++", folder / "calls"
    compiler.write_text(f'#!/bin/sh\necho "$@" >>"{calls}"\nexec g++ "$@"\n')
    compiler.chmod(0o755)
    output_of(f"import support; support.compiled({source!r})", CUSPID_CPU_COMPILER=compiler)
    return calls.read_text().count(".ii") - 1


@pytest.mark.parametrize(
    ("body", "is_careful"),
    [
        ("__shared__ float tile[8]; tile[n] = *x; *out = n << *out;", False),
        ("*out = (int)*x + (long long)*x;", False),
        ("*out = (int)(*x * 0.1);", False),
        ("*out = (int)double(*x);", True),
        ("const int half = n * 0.5f; *out = half + (short)*x;", False),
    ],
)
def test_only_conversions_that_need_it_cost_a_second_compile(tmp_path, body, is_careful):
    source = f"__global__ void k(const float* x, unsigned n, int* out) {{ {body} }}"
    assert runs_of_gcc(source, tmp_path) == 1 + is_careful


@pytest.mark.parametrize(
    ("declarations", "runs"),
    [
        ("__constant__ float weights[] = {.25f, 1.5f}; const int n = 4 * 8; constexpr int half = n / 2;", 1),
        ("enum class E { a = 1, b = a }; __device__ int f(int, float x = 0); struct S { S() = delete; };", 1),
        ("const int size = 8, twice = 2 * size;", 2),
    ],
)
def test_only_initial_values_that_may_convert_cost_a_second_reading(tmp_path, declarations, runs):
    assert runs_of_gcc(declarations, tmp_path) == runs


def test_a_missing_host_compiler_is_named():
    script = """
        from support import NVRTCError, compiled
        try:
            compiled("")
        except NVRTCError as error:
            print(error)
    """
    assert "cannot start the host compiler 'no such c++'" in output_of(
        script, CUSPID_CPU_COMPILER="no such c++"
    )


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs Clang")
def test_clang_serves_too():
    script = """
        from support import *
        source = '''extern "C" __global__ void k(volatile int* p) {
          __shared__ int s[64];
          s[threadIdx.x] = threadIdx.x;
          __syncthreads();
          if (threadIdx.x == 1) *p = s[63];
          while (*p == 0) {}
        }'''
        stream, value = core.Device().create_stream(), pinned(np.int32([0]))
        core.launch(stream, core.LaunchConfig(grid=1, block=64), compiled(source).get_kernel("k"), value)
        stream.sync()
        print(host_view(value, np.int32)[0])
    """
    assert output_of(script, CUSPID_CPU_COMPILER="clang++") == "63"


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_gdb_stops_on_a_line_of_a_kernel_and_shows_its_variables(tmp_path):
    (tmp_path / "square.cu").write_text("""extern "C" __global__ void square(int offset) {
  __shared__ int tile[8];
  const int value = threadIdx.x + offset;
  tile[threadIdx.x] = value * value;
  __syncthreads();
  tile[threadIdx.x] += value;
}""")
    script = """
from cuspid import core
options = core.ProgramOptions(name="square.cu", debug=True)
kernel = core.Program(open("square.cu").read(), "c++", options).compile("cubin").get_kernel("square")
stream = core.Device().create_stream()
core.launch(stream, core.LaunchConfig(grid=1, block=8), kernel, 10)
stream.sync()
"""
    commands = ["set breakpoint pending on", "break square.cu:6 if value == 13", "run"]
    commands += ["print threadIdx", "print tile[7]", "kill"]
    gdb = ["gdb", "-nx", "-batch", *(f"-ex={command}" for command in commands), "--args"]
    result = subprocess.run(
        [*gdb, sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    if "ptrace" in result.stderr:
        pytest.skip("this machine lets no debugger attach")
    assert "square.cu:6\n6\t  tile[threadIdx.x] += value;" in result.stdout, result.stderr
    assert "$1 = {x = 3, y = 0, z = 0}\n$2 = 289" in result.stdout, result.stderr
