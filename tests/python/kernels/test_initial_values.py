"""A constant that does not fit gives a GPU's result in every kind of initial value, or else an error."""

import itertools
import random
import re
import shutil

import pytest

import cuspid
from support import CUDAError, NVRTCError, output_of

pytestmark = pytest.mark.cuspid_only

TYPES = """
typedef unsigned char u8;
constexpr float large = 300.5f;
const float folded = 300.5f;
template <class T, int> struct Limits { static constexpr T value = 300.5; };
template <class T, int> constexpr T limit = 300.5;
__device__ constexpr float same(float x) { return x; }
__device__ constexpr u8 low(u8 x, int = 0) { return x; }
__device__ constexpr u8 converted(float x) { return x; }
__device__ constexpr u8 cast(float x) { return (u8)x; }
__device__ constexpr u8 added(float x) { u8 sum = 0; sum += x; return sum; }
__device__ constexpr u8 looped(float x) { float all[] = {x}; for (u8 each : all) return each; return 0; }
struct Real { __device__ constexpr operator float() const { return 300.5f; } };
struct Pair { u8 a; int b; };
struct Bits { u8 a : 7; };
struct Row { u8 a[32]; };
struct Made {
  u8 a;
  __device__ constexpr Made(u8 x) : a(x) {}
  __device__ constexpr int operator+(u8 x) const { return x; }
};
"""
PLAIN = [
    "300.5f",
    "300.f",
    "large",
    "-(-large) * 1",
    "same(large)",
    "Limits<float, 1>::value",
    "limit<float, 1>",
]
PLAIN += [
    "true ? large : 2",
    "(float)300",
    "(u8)(float)300",
    "u8(limit<double, 1>) + 0",
    "static_cast<u8>(large)",
]
PLAIN += ["low(300.5f, 1)", "Made(large).a"]
COMPUTED = [
    "converted(300.5f)",
    "cast(large)",
    "added(300.5f)",
    "looped(large)",
    "(u8)Real()",
    "same(folded)",
]

# Each declares NAME with VALUE, and says where that is found.
FORMS = [("u8 NAME = VALUE;", "NAME"), ("u8 NAME(VALUE);", "NAME"), ("u8 NAME{VALUE};", "NAME")]
FORMS += [("Made NAME(VALUE);", "NAME.a"), ("u8 NAME_first = 1, NAME[(2)] = {1, VALUE};", "NAME[1]")]
FORMS += [("Pair NAME[2] = {{1, 1}, {VALUE, 2}};", "NAME[1].a"), ("Bits NAME = {VALUE};", "NAME.a")]
FORMS += [("Row NAME = Row{{1, VALUE}};", "NAME.a[1]")]

# What goes before the kernel, and what goes into it.
PLACES = {
    "device": ("__device__ FORM", "PART"),
    "constant": ("__constant__ const FORM", "PART"),
    "member": ("struct Of_NAME { FORM };", "Of_NAME().PART"),
    "template": ("template <class u8> struct Of_NAME { FORM };", "Of_NAME<u8>().PART"),
    "local": ("", "[] { FORM return PART; }()"),
    "const local": ("", '[] { sizeof("é\t"); const FORM return PART; }()'),
}


def wrong(place, cases, compiler="nvrtc"):
    """Of the cases, which are forms with values, those that do not give 44."""
    declarations, body = TYPES, ""
    for i, ((form, part), value) in enumerate(cases):
        before, use = (
            text.replace("FORM", form).replace("PART", part).replace("NAME", f"v{i}").replace("VALUE", value)
            for text in place
        )
        declarations += before + "\n"
        body += f"*out++ = {use};\n"
    source = f'{declarations}extern "C" __global__ void report(int* out) {{\n{body}}}'
    out = cuspid.empty(len(cases), "i4")
    code = cuspid.compile(source, name="k.cu", compiler=compiler, disable_warnings=True)
    code.get_kernel("report")(out, grid=1, block=1)
    return {case: n for case, n in zip(cases, cuspid.to_host(out).tolist(), strict=True) if n != 44}


def cases_in(place):
    forms = [form for form in FORMS if "NAME(" not in form[0] or place not in ("member", "template")]
    return list(itertools.product(forms, PLAIN if place in ("device", "constant") else PLAIN + COMPUTED))


@pytest.mark.parametrize("place", PLACES)
def test_every_form_keeps_the_low_bits(device, place):
    assert wrong(PLACES[place], cases_in(place)) == {}


@pytest.mark.parametrize("place", PLACES)
def test_a_value_alone_in_its_source_gives_the_same(device, place):
    for case in random.Random(place).sample(cases_in(place), 3):
        assert wrong(PLACES[place], [case]) == {}


@pytest.mark.cpu_device
@pytest.mark.skipif(not shutil.which("clang++"), reason="needs Clang")
def test_clang_gives_the_same():
    script = f"""
        import runpy
        m = runpy.run_path({__file__!r})
        print([m["wrong"](place, m["cases_in"](name)) for name, place in m["PLACES"].items()])
    """
    assert output_of(script, CUSPID_CPU_COMPILER="clang++", CUSPID_CPU_NVRTC=0) == str([{}] * len(PLACES))


AT_LOAD = "dynamic initialization|initial value of 'v0'"  # The second comes from a whole program.


@pytest.mark.cpu_device
@pytest.mark.parametrize(
    ("place", "form", "value", "words"),
    [
        (PLACES["member"], FORMS[0], "Made(1) + large", r"k\.cu:\d+: error: .*needs a cast"),
        (PLACES["local"], FORMS[0], "Made(1) + large", r"the constant 300\.5 to '.*', which cannot hold it"),
        (PLACES["device"], FORMS[1], "converted(large)", AT_LOAD),
        (PLACES["device"], ("Made NAME = VALUE;", "NAME.a"), "large", AT_LOAD),
        (PLACES["constant"], ("Made NAME = VALUE;", "NAME.a"), "300.5f", AT_LOAD),
        (("const FORM", "PART"), FORMS[4], "cast(large)", AT_LOAD),
        (
            ("#include <cub/block/block_reduce.cuh>\nconstexpr FORM", "PART"),
            FORMS[0],
            "300.5f",
            "constant expression",
        ),
    ],
)
def test_what_is_out_of_reach_is_right_or_an_error(device, place, form, value, words):
    """Which of the two depends on the host's compiler."""
    try:
        outcome = str(wrong(place, [(form, value)], compiler=None))
    except (CUDAError, NVRTCError) as error:
        outcome = str(error)
    assert outcome == "{}" or re.search(words, outcome)
