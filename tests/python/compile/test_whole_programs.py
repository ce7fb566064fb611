"""Source with host code, which nvcc compiles, or the CPU device in its place."""

import pickle
import random
import shutil

import numpy as np
import pytest

import cuspid
from support import ON_CPU_DEVICE, NVRTCError, device_count, output_of, target

pytestmark = pytest.mark.cuspid_only

PROGRAM = """
#include <cuda_runtime.h>
#include <iostream>
#include <stdexcept>
#include <vector>
#include "sizes.h"

struct Announce { Announce() { std::cout << "host code ran" << std::endl; } } announce;
std::vector<float> history(3);
float* table;
void defined_elsewhere();

struct Particle { float position; int charge; };
__constant__ float bias;

template <class T> __global__ void fill(T* x, T value) { x[threadIdx.x] = value * FACTOR; }
template <int N> __global__ void unlaunched(int* x) { *x = N; }
extern "C" __global__ void shift(const float* x, float* y) {
  y[threadIdx.x] = std::abs(x[threadIdx.x]) + bias;
}
static __global__ void charges(const Particle* p, int* out) { out[threadIdx.x] = p[threadIdx.x].charge; }
namespace { __global__ void hidden(uint* x) { *x = 9; } }

int main() try {
  dim3 blocks(1), threads(8);
  if (cudaMalloc(&table, 32) != cudaSuccess) throw std::runtime_error(cudaGetErrorString(cudaGetLastError()));
  cudaMemcpyToSymbol(bias, history.data(), sizeof(float));
  cudaFuncSetAttribute(shift, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024);
  fill<<<blocks, threads>>>(table, 1.f);
  fill<int> << <1, 8 >> 1, 0,
               cudaStreamPerThread >> > (nullptr, 2);
  charges<<<1, 1>>>(nullptr, nullptr);
  hidden<<<1, 1>>>(nullptr);
  defined_elsewhere();
} catch (const std::exception& error) {
  std::cerr << error.what();
}
"""
SMALL = "__global__ void k(int* x) { *x = VALUE; }\nint main() { k<<<1, 1>>>(nullptr); }\n"


@pytest.fixture(scope="module")
def host_code():
    finder = target("pathfinder")
    if ON_CPU_DEVICE and not finder.find_nvidia_header_directory("cudart"):
        pytest.skip("needs the headers of the CUDA runtime")
    if not ON_CPU_DEVICE and not (finder.find_nvidia_binary_utility("nvcc") and shutil.which("g++")):
        pytest.skip("needs nvcc")
    return {} if device_count() else {"arch": "sm_80"}


@pytest.fixture(scope="module")
def program(host_code, tmp_path_factory):
    folder = tmp_path_factory.mktemp("program") / "mes $(données)"
    folder.mkdir()
    (folder / "sizes.h").write_bytes(b"\xef\xbb\xbf#define FACTOR 3\r\n")
    (folder / "my `program`.cu").write_bytes(b"\xef\xbb\xbf" + PROGRAM.replace("\n", "\r\n").encode())
    return cuspid.compile(
        folder / "my `program`.cu", name_expressions=["unlaunched<4>", "&bias"], **host_code
    )


def test_a_program_compiles_without_a_word(program):
    assert (program.log, sorted(program.symbol_mapping)) == ("", ["&bias", "unlaunched<4>"])
    assert program.symbol_mapping["unlaunched<4>"] == b"_Z10unlaunchedILi4EEvPi"


def test_every_kernel_runs_and_no_host_code(program, device, capfd):
    assert len(program.get_kernels()) == 6
    x, y, n = cuspid.zeros(4, "f4"), cuspid.zeros(4, "f4"), cuspid.zeros(2, "i4")
    program.get_global("bias").fill(np.float32(0.5).tobytes(), stream=device.default_stream)
    program.get_kernel("fill<float>")(x, -2, grid=1, block=4)
    program.get_kernel("shift")(x, y, grid=1, block=4)
    program.get_kernel("fill<int>")(n, 5, grid=1, block=2)
    program.get_kernel("unlaunched<4>")(n, grid=1, block=1)
    assert (cuspid.to_host(y).tolist(), cuspid.to_host(n).tolist()) == ([6.5] * 4, [4, 15])
    flag = cuspid.zeros(1, "u4")
    pickle.loads(pickle.dumps(program)).get_kernel("hidden")(flag, grid=1, block=1)
    assert cuspid.to_host(flag) == 9
    assert capfd.readouterr().out == ""
    with pytest.raises(Exception, match="table"):
        program.get_global("table")


@pytest.mark.parametrize("debug", [False, True])
def test_device_variables_start_with_their_values(host_code, device, debug, capfd):
    """The host's compiler takes less for constant than NVIDIA's does."""
    source = """
        #include <cstdio>
        const float scale = 2.5f;
        struct Settings { float rate = 4 * scale; unsigned char level = (unsigned char)266.f; };
        struct Empty { __host__ __device__ Empty() {} int n; };
        __constant__ Settings first, several[2];
        namespace inner { __device__ struct Own { float rate = 4 * scale; } given = Own(); }
        namespace inner { __device__ int plain = 3; }
        __device__ Empty empty[4];
        __host__ __device__ constexpr unsigned char level_of(float x) { return x; }
        __device__ unsigned char direct(level_of(266.f));
        struct Counter { int n; __device__ Counter() : n(0) {} __device__ int count() { return n; } };
        int n = std::puts("host"), count = n, host_only = n + (size_t)&inner::plain;
        extern "C" __global__ void report(float* out) {
          const float values[] = {first.rate, several[1].rate, inner::given.rate, float(first.level),
                                  float(inner::plain), float(empty[3].n), float(direct)};
          out[threadIdx.x] = values[threadIdx.x];
        }
        int main() { report<<<1, 7>>>(nullptr); }
    """
    out = cuspid.zeros(7, "f4")
    code = cuspid.compile(source, debug=debug, disable_warnings=True, **host_code)
    code.get_kernel("report")(out, grid=1, block=7)
    assert (cuspid.to_host(out).tolist(), capfd.readouterr().out) == ([10, 10, 10, 10, 3, 0, 10], "")


def test_signatures_are_exact(program, device):
    assert program.get_kernel("shift").signature == "shift(float const*, float*)"
    out = cuspid.zeros(1, "i4")
    with pytest.raises(TypeError, match="float64"):
        program.get_kernel("shift")(cuspid.zeros(1, "f8"), cuspid.zeros(1, "f4"), grid=1, block=1)
    with pytest.raises(TypeError, match="Particle"):
        program.get_kernel("charges")(
            cuspid.zeros(1, [("charge", "i4"), ("position", "f4")]), out, grid=1, block=1
        )
    particles = cuspid.to_device(np.array([(1, 7)], [("position", "f4"), ("charge", "i4")]))
    program.get_kernel("charges")(particles, out, grid=1, block=1)
    assert cuspid.to_host(out) == 7


@pytest.mark.parametrize(
    "source",
    [
        '#include "launcher.h"\n',
        "#include <cuda.h>\n__global__ void k(int*) {}",
        "#include <unistd.h>\n__global__ void k(int* x) { *x = 1; }",
        "__global__ void k(uint* x) { *x = UINT_MAX; }",
        "__global__ void k(int*) {}\nvoid* address() { cudaDeviceSynchronize(); return (void*)k; }",
    ],
)
def test_host_code_is_noticed_wherever_it_is(host_code, source):
    headers = {"launcher.h": "__global__ void k(int*) {}\nvoid start() { k<<<1, 1>>>(nullptr); }"}
    assert b"_Z1kP" in cuspid.compile(source, headers=headers, **host_code).code


def test_launches_of_any_spelling_instantiate_their_kernels(host_code):
    pick = random.Random(0).choice
    shapes = ["1, 1", "dim3{2, 2}, n >> 1", "size<size<1>()>(), (n > 2) + 1, 0", "n << 1,\n1, sizeof n, NULL"]
    places = ["{};", "if (n) {}; else ++n;", "[&] {{ {}; }}();", "CHECK(({}));", "for (; n > 9; --n) {};"]
    lines = []
    for number in range(60):
        opening, closing = pick([("<<<", ">>>"), (" << <", ">> > "), ("/**/<<<\n", "\n>>>")])
        launch = (
            f"{pick(['', '::'])}k<{number}>{opening}{pick(shapes)}{closing}({pick(['n', 'n >> n', '(n)'])})"
        )
        lines.append(pick(places).format(launch))
    source = f"""
        #define CHECK(call) call
        template <int N> constexpr int size() {{ return N; }}
        template <int> __global__ void k(int) {{}}
        int main(int n, char**) {{ {" ".join(lines)} }}
    """
    image = cuspid.compile(source, **host_code).code
    assert [number for number in range(60) if b"_Z1kILi%dEEvi" % number not in image] == []


def test_what_only_looks_like_host_code_needs_no_nvcc(monkeypatch):
    monkeypatch.setenv("CUSPID_NVCC", "/no/nvcc")
    source = """
        // int main() { k<<<1, 1>>>(); }
        #ifndef __CUDACC_RTC__
        #include <iostream>
        int main() {}
        #endif
        __global__ void k() { printf("<<< int main("); }
    """
    assert b"_Z1kv" in cuspid.compile(source, arch="sm_80").code


def test_an_error_comes_from_one_compiler_with_file_and_line(host_code, tmp_path):
    (tmp_path / "my k.cu").write_text("#include <vector>\n" + SMALL)
    with pytest.raises(NVRTCError, match=r"my k\.cu[(:]2\b.*VALUE") as error:
        cuspid.compile(tmp_path / "my k.cu", **host_code)
    assert not any(word in str(error.value) for word in ["JIT", "_Cuspid", "cuspid-scratch", "vector"])


def test_a_compiler_can_be_forced(host_code):
    with pytest.raises(NVRTCError):
        cuspid.compile(SMALL, define_macro="VALUE=1", compiler="nvrtc", **host_code)
    source = "#if defined(__CUDACC_RTC__) || !defined(M_PI)\n#error\n#endif\n"
    assert cuspid.compile(source, compiler="nvcc", **host_code).code
    with pytest.raises(ValueError, match="'gcc', but must be 'nvrtc', 'nvcc' or None"):
        cuspid.compile(source, compiler="gcc")


def test_headers_are_tracked_and_text_never_meets_a_shell(host_code, tmp_path, monkeypatch):
    folder, scratch = tmp_path / "a,b $(touch ran)", tmp_path / "scratch"
    folder.mkdir()
    scratch.mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(scratch))
    source = '#include <value.h>\nstatic_assert(VALUE == 1 && sizeof(TEXT) == 17, "stale");\n' + SMALL
    options = {"include_path": folder, "define_macro": ("TEXT", '"`touch ran`, \\" $"'), **host_code}
    (folder / "value.h").write_text("#define VALUE 1\n")
    assert cuspid.compile(source, **options).code
    (folder / "value.h").write_text("#define VALUE 2\n")
    with pytest.raises(NVRTCError, match="stale"):
        cuspid.compile(source, **options)
    assert (sorted(tmp_path.iterdir()), list(scratch.iterdir())) == ([folder, scratch], [])


@pytest.mark.nvidia_compiler
def test_a_hit_in_a_later_process_starts_no_nvcc(host_code, tmp_path):
    nvcc, calls = tmp_path / "nvcc", tmp_path / "calls"
    nvcc.write_text(
        f'#!/bin/sh\necho >> {calls}\nexec {target("pathfinder").find_nvidia_binary_utility("nvcc")} "$@"\n'
    )
    nvcc.chmod(0o700)
    script = "import cuspid; print(len(cuspid.compile('float* on_host;', arch='sm_80').code))"
    size = output_of(script, CUSPID_NVCC=nvcc)
    calls.unlink()
    assert (output_of(script, CUSPID_NVCC=nvcc), calls.exists()) == (size, False)


@pytest.mark.nvidia_compiler
def test_options_reach_nvcc_and_ptxas(host_code, tmp_path):
    (tmp_path / "first.h").write_text("#define VALUE FROM_OPTION\n")
    source = (
        "#if __cplusplus != 202002 || defined(GONE)\n#error\n#endif\n__device__ void unused() { int i; }\n"
    )
    options = {"pre_include": tmp_path / "first.h", "define_macro": ["FROM_OPTION=1", "GONE"]}
    options |= {"undefine_macro": "GONE", "std": "c++20", "diag_suppress": 177, "max_register_count": 24}
    options |= {"ptxas_options": ["-v", "-O2"], "lineinfo": True, "ftz": True, "fma": False, "no_cache": True}
    code = cuspid.compile(source + SMALL, **options, **host_code)
    assert "registers" in code.log
    assert b".debug_line" in code.code
    with pytest.raises(ValueError, match="lacks the option create_pch"):
        cuspid.compile(SMALL, create_pch="x.pch", **host_code)
    with pytest.raises(ValueError, match="is not an option of nvcc"):
        cuspid.compile(SMALL, std="c++17;ls", **host_code)


@pytest.mark.nvidia_compiler
@pytest.mark.parametrize(
    ("options", "macros", "present", "absent"),
    [
        (
            {"relocatable_device_code": True, "debug": True, "device_code_optimize": True, "split_compile": 2}
            | {"prec_sqrt": False, "prec_div": False, "restrict": True, "frandom_seed": "7"}
            | {"no_display_error_number": True, "brief_diagnostics": True, "optimization_info": "inline"},
            "__CUDACC_RDC__",
            [".debug_line", "never referenced", "inlined into", "-split-compile 2"],
            ["#177", "int idle;"],
        ),
        (
            {"extensible_whole_program": True, "use_fast_math": True, "extra_device_vectorization": True}
            | {"disable_warnings": True, "ofast_compile": "max"},
            "__CUDACC_EWP__",
            ["-Ofc max"],
            ["never referenced"],
        ),
    ],
    ids=["debug", "fast"],
)
@pytest.mark.filterwarnings("ignore:the compiler warns")
def test_the_options_that_nvcc_shares_with_nvrtc_show(host_code, options, macros, present, absent):
    source = f"""
        #if !({macros})
        #error
        #endif
        __device__ int one() {{ int idle; return 1; }}
        namespace {{ __global__ void k(int* x) {{ *x = one(); }} }}
        int main() {{ k<<<1, 1>>>(nullptr); }}
    """
    code = cuspid.compile(source, **options, **host_code)
    outcome = code.log + code.code.decode("latin-1")
    assert [text for text in present + absent if text in outcome] == present


@pytest.mark.nvidia_compiler
def test_without_nvcc_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setenv("CUSPID_NVCC", "/no/nvcc")
    with pytest.raises(NVRTCError, match=r"pip install 'cuspid\[nvcc\]'"):
        cuspid.compile(SMALL, arch="sm_80")
    with pytest.raises(cuspid.DynamicLibNotFoundError, match=r"pip install 'cuspid\[nvcc\]'"):
        cuspid.compile(SMALL, arch="sm_80", compiler="nvcc")


@pytest.mark.cpu_device
@pytest.mark.filterwarnings("error")
def test_the_cpu_device_takes_libcudacxx_and_textures_beside_host_code(host_code, device, monkeypatch):
    monkeypatch.setenv("CUSPID_NVCC", "/no/nvcc")
    source = """
        #include <cuda/std/type_traits>
        #include <vector>
        __global__ void sample(cudaTextureObject_t texture, float* x) { *x = tex2D<float>(texture, 0, 0); }
        __global__ void __launch_bounds__(32 * cuda::std::is_same<int, int>::value, 1) k(int* x) { *x = 3; }
    """
    kernel, out = cuspid.compile(source).get_kernel("k"), cuspid.zeros(1, "i4")
    kernel(out, grid=1, block=1)
    assert (cuspid.to_host(out), kernel.attributes.max_threads_per_block) == (3, 32)


@pytest.mark.cpu_device
def test_the_cpu_device_refuses_a_launch_from_a_kernel(host_code):
    with pytest.raises(NVRTCError, match="from a kernel"):
        cuspid.compile(
            "__global__ void a() {}\n__global__ void b() { a<<<1, 1>>>(); }\nint main() {}",
            relocatable_device_code=True,
        )


@pytest.mark.cpu_device
@pytest.mark.parametrize("declarator", ["limits[] = {1, std::rand()}", "*limits = new int[2]"])
def test_a_kernel_cannot_use_what_host_code_would_set(host_code, declarator):
    source = f"#include <cstdlib>\nconst int {declarator};\n__global__ void k(int* x) {{ *x = limits[*x]; }}"
    script = f"""
        import cuspid
        try:
            cuspid.compile({source!r}, compiler="nvcc")
        except cuspid.NVRTCError as error:
            print(error)
    """
    assert "device code uses the host's variable 'limits'" in output_of(script, CUSPID_CPU_NVRTC=0)


@pytest.mark.cpu_device
@pytest.mark.parametrize("value", ["(long)malloc(4)", 'printf("early")', "checked()"])
def test_an_initial_value_that_needs_the_device_is_an_error(host_code, value):
    source = "#include <cassert>\n__device__ int n;\n__device__ int checked() { assert(n > 0); return n; }\n"
    source += f"__device__ long early = {value};\n__global__ void k(long* x) {{ *x = early; }}"
    script = f"""
        import cuspid
        try:
            cuspid.compile({source!r}, compiler="nvcc").get_kernel("k")
        except cuspid.CUDAError as error:
            print(error)
    """
    assert "the initial value of 'early' needs a running kernel" in output_of(script, CUSPID_CPU_NVRTC=0)


@pytest.mark.cpu_device
@pytest.mark.skipif(not shutil.which("clang++"), reason="needs Clang")
def test_with_clang_a_kernel_may_use_the_hosts_libraries(host_code):
    source = """
        #include <chrono>
        #include <cmath>
        #include <cstdlib>
        using namespace std::chrono;
        struct Real { float x; __device__ operator float() const { return x + printf("%s", ""); } };
        __global__ void k(int* out) {
          free(malloc(4));
          const int ticks = duration_cast<duration<unsigned char>>(duration<float>(300.5f)).count();
          const int top = (unsigned __int128)NAN >> 127;
          out[0] = (unsigned char)Real{299.5f}, out[1] = ticks, out[2] = top;
        }
    """
    script = f"""
        import cuspid
        out = cuspid.zeros(3, "i4")
        code = cuspid.compile({source!r}, compiler="nvcc", disable_warnings=True)
        code.get_kernel("k")(out, grid=1, block=1)
        print(*cuspid.to_host(out))
    """
    assert output_of(script, CUSPID_CPU_COMPILER="clang++", CUSPID_CPU_CHECKS=0) == "44 44 1"
