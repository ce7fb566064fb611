"""The standard headers that cuspid.compile gives to device code."""

import math
import sys

import numpy as np
import pytest

import cuspid
from support import NVRTCError, core

pytestmark = pytest.mark.cuspid_only

C_HEADERS = ["assert", "float", "inttypes", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string"]
USES_ALL = """
struct Pair { uint8_t tag; uint64_t value; };
static_assert(offsetof(Pair, value) == 8 && sizeof(std::int16_t) == 2 && sizeof(std::size_t) == 8, "sizes");
#if INT_MAX != INT32_MAX || UINT64_MAX != ULLONG_MAX || INT64_MAX <= UINT_MAX
#error the limits must serve in conditions
#endif
extern "C" __global__ void use(double* out, float x, uint n) {
  assert(n == 2);
  if (n == 3) std::printf("%" PRIu64, uint64_t(n));
  const double values[] = {
      -INFINITY, NAN, M_PI, M_SQRT1_2, FLT_MAX, FLT_MIN, FLT_EPSILON, FLT_TRUE_MIN, DBL_MAX, DBL_MIN,
      DBL_EPSILON, INT_MIN, UINT16_MAX, std::sqrt(n), std::pow(x, 2.0), fmax(x, 7), std::abs(-x),
      std::exp(x - x), double(std::isnan(NAN)), sizeof(std::sin(x))};
  std::memcpy(out, values, sizeof values);
}
"""


def build(source, **options):
    return cuspid.compile(source, arch="sm_80", compiler="nvrtc", cache=False, **options)


@pytest.mark.parametrize("spelling", ["<{}.h>", "<c{}>"])
def test_the_c_library_compiles_without_a_word(spelling):
    includes = "".join(f"#include {spelling.format(name)}\n" for name in C_HEADERS)
    assert build(includes + USES_ALL, std="c++11" if spelling == "<{}.h>" else "c++20").log == ""


@pytest.mark.parametrize("before", ["", "#include <cuda_runtime.h>\n"])
def test_the_device_runtime_compiles_without_a_word(before):
    source = """#include <cuda_device_runtime_api.h>
    __global__ void again(cudaGraphConditionalHandle handle) { cudaGraphSetConditional(handle, 1); }"""
    assert build(before + source).log == ""


def test_the_constants_and_functions_have_their_values(device):
    includes = "".join(f"#include <c{name}>\n" for name in C_HEADERS)
    out = cuspid.empty(20, "f8")
    cuspid.compile(includes + USES_ALL, compiler="nvrtc").get_kernel("use")(out, 1.5, 2, grid=1, block=1)
    single, double = np.finfo("f4"), sys.float_info
    expected = [-math.inf, math.nan, math.pi, math.sqrt(0.5), single.max, single.tiny, single.eps, 2**-149]
    expected += [double.max, double.min, double.epsilon, -(2**31), 65535, math.sqrt(2), 2.25, 7, 1.5, 1, 1, 4]
    np.testing.assert_array_equal(cuspid.to_host(out), np.array(expected, "f8"))


@pytest.mark.nvidia_compiler
@pytest.mark.parametrize("order", [1, -1])
def test_they_agree_with_libcudacxx_in_either_order(order):
    names = [f"c{name}" for name in C_HEADERS] + ["cuda/std/cstdint", "cuda/std/cfloat"]
    assert build("".join(f"#include <{name}>\n" for name in names[::order]) + USES_ALL).log == ""


@pytest.mark.nvidia_compiler
def test_the_cxx_library_is_libcudacxx():
    source = """
        #include <limits>
        #include <type_traits>
        #include <cmath>
        using namespace std;
        static_assert(std::numeric_limits<short>::max() == 32767 && is_same_v<decltype(sqrt(1.f)), float>);
        __global__ void lowest(float* x) { *x = max(std::move(*x), numeric_limits<float>::lowest()); }
    """
    assert b"lowest" in build(source).code


def test_a_users_own_header_of_such_a_name_wins(tmp_path):
    (tmp_path / "math.h").write_text("constexpr int own = 1;\n")
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/float.h").write_text("constexpr int beside = 2;\n")
    source = """
        #include <math.h>
        #include "float.h"
        #include <stdio.h>
        #include <cmath>
        static_assert(own + beside + given == 6 && M_PI > 3, "wrong header");
    """
    headers = {"stdio.h": "constexpr int given = 3;"}
    assert build(source, include_path=tmp_path, name=tmp_path / "sub/k.cu", headers=headers).code


def test_a_program_has_none_as_in_cuda_core():
    with pytest.raises(NVRTCError, match=r"stdint\.h"):
        core.Program("#include <stdint.h>\n", "c++", {"arch": "sm_80"}).compile("cubin")
