"""Every kernel that cuspid compiles knows its types, wherever its code goes."""

import copy
import ctypes
import io
import lzma
import pickle
import platform
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest

import cuspid
from support import ON_CPU_DEVICE, compiled, core, driver_version, output_of, target

pytestmark = pytest.mark.cuspid_only

SOURCE = r"""
struct Pair { int count; float weight; };
struct Hidden;
typedef float real;
#define KERNEL extern "C" __global__
#define DEFINE(name, T) extern "C" __global__ void name(const T* x, T factor) {}

extern "C" __global__ void plain(const real* __restrict__ x, unsigned n, void* out) {}
extern "C" {
__global__ void __launch_bounds__(64) in_block(const float (*rows)[3], Hidden* opaque) {}
}
KERNEL void by_keyword(const float** table, double2 scale) {}
DEFINE(by_macro, short)
namespace outer::inner {
extern "C" __global__ void in_namespace(volatile int* flag) {}
__global__ void mangled(const Pair* pairs) {}
}
__global__ void overloaded(int*) {}
__global__ void overloaded(const double*) {}
template <class T> __global__ void generic(const T* x, T value) {}
#if 0
extern "C" __global__ void absent(int) {}
#endif
// __global__ void in_comment(int) {}
__device__ int calls;
extern "C" __global__ void weigh(Pair pair, float* out) { *out = pair.count * pair.weight + calls++; }
"""
SIGNATURES = [
    "by_keyword(float const**, double2)",
    "by_macro(short const*, short)",
    "generic<Pair>(Pair const*, Pair)",
    "in_block(float const (*) [3], Hidden*)",
    "in_namespace(int volatile*)",
    "outer::inner::mangled(Pair const*)",
    "overloaded(double const*)",
    "overloaded(int*)",
    "plain(float const*, unsigned int, void*)",
    "weigh(Pair, float*)",
]
WEIGH = """struct Pair { int count; float weight; };
extern "C" __global__ void weigh(Pair p, float* out) { *out = p.count * p.weight; }"""
SWAPPED = np.array((0.5, 3), "f4,i4")[()]


def signatures(code):
    return sorted(map(str, code.get_kernels()))


def check_weigh(received, code):
    kernel = code.get_kernel("weigh")
    assert received(kernel, "f4", {"weight": 0.5, "count": 3}) == 1.5
    with pytest.raises(TypeError, match="float32 at offset 0, where Pair has int"):
        received(kernel, "f4", SWAPPED)


def test_signatures_are_exact_for_any_linkage(device):
    code = compiled(SOURCE, "generic<Pair>")
    assert signatures(code) == SIGNATURES
    assert code.get_kernel("plain").signature == "plain(float const*, unsigned int, void*)"


def test_a_pickle_has_types_and_layouts_without_the_source(received):
    code = pickle.loads(pickle.dumps(compiled(SOURCE, "generic<Pair>")))
    assert signatures(code) == SIGNATURES
    check_weigh(received, code)


def test_a_cache_hit_has_types_and_layouts(received, tmp_path):
    cache = target("core.utils").FileStreamProgramCache(tmp_path)
    for _ in range(2):
        code = core.Program(WEIGH, "c++").compile("cubin", cache=cache)
        assert signatures(code) == ["weigh(Pair, float*)"]
        check_weigh(received, code)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["ptx", "cubin", "ltoir"])
def test_a_link_keeps_the_types_of_each_input(received, kind):
    other = """struct Pair { double x, y; };
    extern "C" __global__ void sum(Pair p, double* out) { *out = p.x + p.y; }"""
    options = core.ProgramOptions(relocatable_device_code=True)
    inputs = [core.Program(source, "c++", options).compile(kind) for source in (WEIGH, other)]
    linker = core.Linker(*inputs, options=core.LinkerOptions(link_time_optimization=kind == "ltoir"))
    code = pickle.loads(pickle.dumps(linker.link("cubin")))
    assert signatures(code) == ["sum(Pair, double*)", "weigh(Pair, float*)"]
    check_weigh(received, code)
    assert received(code.get_kernel("sum"), "f8", (1, 2.5)) == 3.5


def test_kernels_in_headers_are_found(device, tmp_path):
    (tmp_path / "kernels.cuh").write_bytes(
        b'\xef\xbb\xbfextern "C" __global__\r\nvoid k(const short* x) {}\r\n'
    )
    code = cuspid.compile('#include "kernels.cuh"', include_path=str(tmp_path), cache=False)
    assert signatures(code) == ["k(short const*)"]


def test_layouts_are_not_taken_from_a_header_that_has_changed(received, tmp_path):
    header = tmp_path / "pair.h"
    header.write_text("struct Pair { int count; float weight; };")
    source = '#include "pair.h"\n' + WEIGH.split("\n")[1]
    kernel = cuspid.compile(source, include_path=str(tmp_path), cache=False).get_kernel("weigh")
    header.write_text("struct Pair { float weight; int count; };")
    with pytest.raises(TypeError, match="members are not known"):
        received(kernel, "f4", (0.5, 3))
    assert received(kernel, "f4", np.array((3, 0.5), "i4,f4")[()]) == 1.5


@pytest.mark.parametrize("ending", ["__global__ void open() {", "int x = ;", "#error stop"])
def test_errors_are_those_of_the_source_alone(ending):
    source = 'extern "C" __global__ void k(int) {}\n' + ending
    with pytest.raises(cuspid.NVRTCError) as raised:
        cuspid.compile(source, arch="sm_80", cache=False)
    assert "probe" not in str(raised.value) and "_Cuspid" not in str(raised.value)


def test_a_source_that_clashes_with_the_probe_still_has_its_types(device):
    assert signatures(compiled('struct _Cuspid;\nextern "C" __global__ void k(short*) {}')) == ["k(short*)"]


@pytest.mark.nvidia_compiler
@pytest.mark.parametrize("std", ["c++11", "c++20"])
def test_asking_for_types_changes_neither_the_code_nor_the_log(std):
    nvrtc, source = target("bindings.nvrtc"), SOURCE.replace("outer::inner", "outer")
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"default_program", 0, [], [])
    assert nvrtc.nvrtcCompileProgram(program, 2, [b"-arch=compute_80", f"-std={std}".encode()])[0] == 0
    bare = b" " * nvrtc.nvrtcGetPTXSize(program)[1]
    nvrtc.nvrtcGetPTX(program, bare)
    nvrtc.nvrtcDestroyProgram(program)
    logs = io.StringIO()
    code = core.Program(source, "c++", core.ProgramOptions(arch="compute_80", std=std)).compile(
        "ptx", logs=logs
    )
    assert (code.code.rstrip(b"\0"), logs.getvalue().strip("\0")) == (bare.rstrip(b"\0"), "")
    stored = pickle.dumps(code)
    assert b"\tfloat const*\tunsigned int\tvoid*\n" in stored
    assert b"member\tweight\t32\t0\tfloat\n" in stored


class Model:
    def __init__(self):
        self.code = core.Program(SOURCE, "c++").compile("cubin")
        self.kernel, self.again = self.code.get_kernel("weigh"), self.code.get_kernel("weigh")


def test_a_model_that_holds_kernels_can_be_copied(received):
    model = Model()
    assert received(copy.deepcopy(model).kernel, "f4", (3, 0.5)) == 1.5
    model.kernel.attributes.preferred_shared_memory_carveout = 25
    restored = pickle.loads(pickle.dumps(vars(model)))
    assert restored["kernel"].attributes.preferred_shared_memory_carveout == 25
    assert received(restored["kernel"], "f4", (3, 0.5)) == 1.5
    assert received(restored["again"], "f4", (3, 0.5)) == 2.5  # They share their variables, as before.
    assert received(restored["code"].get_kernel("weigh"), "f4", (3, 0.5)) == 3.5


def test_a_pickled_kernel_runs_in_another_process(device, tmp_path):
    (tmp_path / "kernel").write_bytes(pickle.dumps(compiled(WEIGH).get_kernel("weigh")))
    script = f"""
        import pickle, cuspid
        out = cuspid.zeros(1, "f4")
        pickle.load(open({str(tmp_path / "kernel")!r}, "rb"))((3, 0.5), out, grid=1, block=1)
        print(cuspid.to_host(out))
    """
    assert output_of(script) == "[1.5]"


def test_a_borrowed_kernel_cannot_be_pickled(device):
    driver = target("bindings.driver")
    _, library = driver.cuLibraryLoadData(compiled(WEIGH).code, [], [], 0, [], [], 0)
    _, kernel = driver.cuLibraryGetKernel(library, b"weigh")
    with pytest.raises(TypeError, match="borrowed without its ObjectCode"):
        pickle.dumps(core.Kernel.from_handle(int(kernel)))
    driver.cuLibraryUnload(library)


def stored(name):
    """Bytes that release 0.1.0 wrote for a `scale(const float*, float*, float)` and a `weigh<float>`."""
    path = Path(__file__).with_name(f"{name}_1.{platform.machine() if ON_CPU_DEVICE else 'ptx'}.xz")
    if not path.exists():
        pytest.skip("the CPU device's stored image is for x86_64")
    old = lzma.decompress(path.read_bytes())
    # A driver refuses PTX by the version in its first line, although these kernels use nothing new.
    return (
        old if ON_CPU_DEVICE or driver_version() >= (13, 3) else old.replace(b".version 9.3", b".version 8.0")
    )


def check_stored(received, code):
    class Pair(ctypes.Structure):
        _fields_ = (("count", ctypes.c_int), ("weight", ctypes.c_float))

    x = cuspid.to_device(np.float32([2]))
    code.get_kernel("scale")(x, x, 3, grid=1, block=1)
    assert cuspid.to_host(x) == 6
    assert received(code.get_kernel("weigh<float>"), "f4", Pair(3, 0.5)) == 1.5


def test_a_pickle_of_format_1_opens(received):
    check_stored(received, pickle.loads(stored("pickle")))


def test_a_cache_entry_of_format_1_opens(received, tmp_path):
    """A key holds the compiler's path and time, so the old entry gets this machine's name and checksum."""
    cache = target("core.utils").FileStreamProgramCache(tmp_path)
    kind = "cubin" if ON_CPU_DEVICE else "ptx"
    program = core.Program("template <class T> __global__ void weigh() {}", "c++")
    program.compile(kind, ["weigh<float>"], cache=cache)
    (file,) = (tmp_path / "v1" / "entries").glob("*/*")
    old = stored("entry")
    file.write_bytes(
        old[:8] + sha256(bytes.fromhex(file.parent.name + file.name) + old[40:]).digest() + old[40:]
    )
    check_stored(received, program.compile(kind, ["weigh<float>"], cache=cache))
