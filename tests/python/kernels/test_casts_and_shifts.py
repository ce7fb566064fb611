"""Where C++ leaves a conversion or a shift undefined, both devices give the same."""

import math
import random
import re
import shutil

import numpy as np
import pytest

import cuspid
from support import CUDAError, output_of

pytestmark = pytest.mark.cuspid_only

LOW, HIGH = -(2**31), 2**31 - 1

# Where the host's own arithmetic differs. `x` holds the VALUES, and `n` is 32.
EDGES = {
    "(int)x[0]": HIGH,
    "(int)x[1]": LOW,
    "(int)x[2]": 0,
    "static_cast<unsigned>(x[0] * 2)": 2**32 - 1,
    "unsigned(x[1])": 0,
    "(unsigned)x[1] + (unsigned char)-x[4] + (int)x[4] + (long long)(x[1] * 2)": 1 - 6_000_000_000,
    "(long long)x[1]": -3_000_000_000,
    "(unsigned char)-x[4]": 0,
    "(unsigned char)(x[4] * 300)": 44,
    "(long long)x[2]": -(2**63),
    "(int)double(x[2])": LOW,
    "[](const float f) { return (unsigned)double(f) + 3LL * (unsigned)f; }(x[2])": 2**31,
    "(int)y[2] + (long long)(unsigned)y[2] * 3": 2**32,
    "(long long)(int)x[1] + (unsigned)x[1]": LOW,
    "unsigned(x[1]) * 2LL + int(x[1])": LOW,
    "(unsigned)x[1] + (x[1] == x[3])": 0,
    "(x[1] == x[3]) + unsigned{x[1]}": 0,
    "(long long)(x[0] * x[0] * 2)": 2**63 - 1,
    "(unsigned)(x[0] * 1.0L) + (long long)(y[8] * 1.0L)": 3_000_000_000 - 200,
    "(unsigned long long)x[1]": 0,
    "(unsigned long long)(x[0] * x[0] * 4)": -1,
    "[](int implicit) { return implicit; }(x[0])": HIGH,
    "lrintf(x[0] * x[0] * 2)": 2**63 - 1,
    "(int)__half(x[0])": HIGH,
    "(unsigned char)__half(x[4] * 300)": 255,
    "(short)__nv_bfloat16(x[1])": -32768,
    "5U << n": 0,
    "5U >> n + 1": 0,
    "-5 >> n": -1,
    "5LL << n": 5 << 32,
    "5LL << 2 * n": 0,
    "5U << (n & 31)": 5,
    "(0xFFU >> n) & 1": 0,
    "[&](unsigned v) { return v <<= n; }(5)": 0,
    "[&] { struct { unsigned bits : 4; } s{1}; s.bits <<= n / 16; return s.bits << n / 32; }()": 8,
    "[&] { Fields f[2]{{1, 5}}; f[n - 32].few <<= n; return f[0].few + (f->many >>= n); }()": 0,
    "[&] { Fields f{15, 5}; return f.few << n - 4; }()": -(2**28),
    "[&] { Fields f{15, 5}; return (f.few << n) + (f.many << 2 * n) + (f.few >> n); }()": 0,
    "(five << n) + (five >> n) + (n << thirty_two) + (n >> thirty_two)": 0,
    "[&](int v) { return v >>= thirty_two; }(n)": 0,
    "(n << 32) + (n >> 33) + (n << 0x20)": 0,
    '[](const char*, int value) { return value; }("text", 5 << n)': 0,
    "Wrapped<Wrapped<int>>{{6}}.value.value >> n / 32": 3,
    "signbit(fminf(x[3], -x[3])) + signbit(fminf(-x[3], x[3]))": 2,
    "signbit(fmaxf(x[3], -x[3])) + signbit(fmaxf(-x[3], x[3]))": 0,
    "__bfloat16_as_ushort(__ll2bfloat16_rn((1LL << 62) + (1LL << 54) + n / 32))": 0x5E81,
    "__bfloat16_as_ushort(__hfma(__nv_bfloat16(x[4] * 1.5f), 1.0078125f, -0x1p-100f))": 0x3FC1,
}

EDGE_TYPES = """
#include <cuda_bf16.h>
template <class T> struct Wrapped { T value; };
struct Fields { unsigned few : 4; unsigned long long many : 40; };
enum { five = 5, thirty_two = 32 };
"""


VALUES = [3e9, -3e9, math.nan, 0, 1, -1, -1, 300.5, -200.5, 7e4, 5e9, -1e19, 1e19, 2e19]


def evaluate(declarations, expressions, **options):
    body = "".join(f"*out++ = {text};\n" for text in expressions)
    head = 'extern "C" __global__ void evaluate(const float* x, const double* y, int n, long long* out)'
    kernel = cuspid.compile(
        f"{declarations}{head} {{\n{body}}}", name="k.cu", compiler="nvrtc", disable_warnings=True, **options
    ).get_kernel("evaluate")
    out = cuspid.empty(len(expressions), "i8")
    kernel(
        cuspid.to_device(np.float32(VALUES)), cuspid.to_device(np.float64(VALUES)), 32, out, grid=1, block=1
    )
    return dict(zip(expressions, cuspid.to_host(out).tolist(), strict=True))


@pytest.mark.parametrize("text", list(EDGES)[:18])
def test_a_conversion_alone_in_its_source_gives_the_same(device, text):
    """What else a source converts decides how the CPU device compiles it."""
    assert evaluate("", [text]) == {text: EDGES[text]}


INTEGERS = {"signed char": "i1", "unsigned char": "u1", "short": "i2", "unsigned short": "u2", "int": "i4"}
INTEGERS |= {"unsigned": "u4", "long long": "i8", "unsigned long long": "u8"}
CAST_TYPES = (
    "".join(f"typedef {name} {alias};\n" for name, alias in INTEGERS.items())
    + """
namespace types { template <class T> struct Box { using type = T; }; using ::u4; }
template <class T> using Same = T;
template <class T> __device__ T passed(T value) { return value; }
template <class T, class U, class Real> __device__ u8 both(Real x) { return (T)+x * 3ULL + U(x); }
__device__ int sum(int T, int U) { return (T) + (U) - T; }  // Here they are no types.
namespace values { constexpr int i4 = 3; __device__ int u4(int n) { return n; } }
enum Small : unsigned char {};
"""
)
CASTS = ["({name}){x}", "({alias})({x})", "{alias}({x})", "static_cast<{name}>({x})", "({name})+{x}"]
CASTS += [
    "(typename types::Box<{name}>::type){x}",
    "passed<{name}>({x})",
    "[&] {{ {name} v = {x}; return v; }}()",
]
CASTS += ["(decltype({alias}())){x}", "decltype({alias}())({x})", "(Same<{name}>){x}", "Same<{name}>({x})"]


def converted(array, index, alias):
    value = float(np.float32(VALUES[index])) if array == "x" else VALUES[index]
    wide = np.iinfo(alias if alias[1] == "8" else alias[0] + "4")
    of_nan = 2 ** (wide.bits - 1) if wide.bits == 64 or array == "y" else 0
    result = of_nan if math.isnan(value) else min(max(int(value), wide.min), wide.max)
    return int(np.uint64(result % 2**64).astype(alias))


def as_signed(total):
    return (total + 2**63) % 2**64 - 2**63


def random_sums(seed, count=60):
    """Sums of conversions of mostly one value, spelled in every way, and what each must give."""
    generator, sums = random.Random(seed), {}
    for _ in range(count):
        terms, usual = [], (generator.choice("xy"), generator.randrange(len(VALUES)))
        for _ in range(generator.randint(2, 4)):
            array, index = usual if generator.random() < 0.8 else ("x", generator.randrange(len(VALUES)))
            (name, alias), other = (
                generator.choice(list(INTEGERS.items())),
                generator.choice(["u1", "i4", "u4"]),
            )
            x, result = f"{array}[{index}]", converted(array, index, alias)
            choices = [(cast.format(name=name, alias=alias, x=x), result) for cast in CASTS]
            choices += [(f"both<{name}, {other}>({x})", 3 * result + converted(array, index, other))]
            choices += [(f"({x} == 1)", VALUES[index] == 1)]
            choices += [("((values::i4) - 1)", 2), ("values::u4(n)", 32)]
            terms.append((generator.randrange(1, 99, 2), *generator.choice(choices)))
        total = sum(factor * value for factor, _, value in terms)
        sums[" + ".join(f"{factor}ULL * {text}" for factor, text, _ in terms)] = as_signed(total)
    return sums


def random_statements(seed, count=20):
    """Loops and branches that convert one variable again and again, which tempts a compiler to share work."""
    generator, programs = random.Random(seed), {}
    for _ in range(count):
        index, text, total = generator.randrange(len(VALUES)), "", 0
        heads = {"": 1, "if (n > 0)": 1, "if (n < 0)": 0, "for (int i = 0; i < n; ++i)": 32}
        heads |= {"if (a < 0)": VALUES[index] < 0, "if (a > -400 && a < 400)": abs(VALUES[index]) < 400}
        for head in generator.choices(list(heads), k=5):
            aliases = generator.choices(list(INTEGERS.values()), k=2)
            text += f"{head} {{ {aliases[0]} v = a; s = (s * 3 + v) * 3 + ({aliases[1]})a; }} "
            for alias in aliases * heads[head]:
                total = total * 3 + converted("x", index, alias)
        programs[f"[](float a, int n) {{ u8 s = 0; {text}return s; }}(x[{index}], n)"] = as_signed(total)
    return programs


def differences(declarations, expected, **options):
    results = evaluate(declarations, expected, **options)
    return {text: (results[text], value) for text, value in expected.items() if results[text] != value}


def wrong_results(seed, **options):
    expected = EDGES | {"(Small)x[5] + 2 * (int)x[5]": -2} | random_sums(seed) | random_statements(seed)
    return differences(EDGE_TYPES + CAST_TYPES, expected, **options)


@pytest.mark.parametrize("debug", [False, True])
def test_conversions_saturate_and_long_shifts_give_zero(device, debug):
    assert wrong_results(1, debug=debug) == {}


@pytest.mark.cpu_device
@pytest.mark.parametrize("compiler", ["c++", "clang++"])
@pytest.mark.parametrize("checks", [0, 1])
def test_the_host_compiler_and_the_checks_change_no_result(compiler, checks):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    script = f"""
        import runpy
        m = runpy.run_path({__file__!r})
        print(m["wrong_results"](2) | m["differences"](m["CONSTANT_TYPES"], m["CONSTANTS"]))
    """
    assert (
        output_of(script, CUSPID_CPU_COMPILER=compiler, CUSPID_CPU_CHECKS=checks, CUSPID_CPU_NVRTC=0) == "{}"
    )


SHARED_NAMES = """
typedef unsigned index, count, *Pointer;
typedef enum : unsigned {} Code;
__device__ int shadows(int index, int count) { return (index) - 1 + (count) * 2; }
namespace other { __device__ int count(int n) { return n; } constexpr int index = 7; }
struct Base { using size = unsigned; };
struct Sized { __device__ int size(int n) const { return n; } };
struct Derived : Base { __device__ long long f(float a, float b) const; };
__device__ long long Derived::f(float a, float b) const { return (a == b) + size(a) + (size)+a; }
template <class T> __device__ long long nested(float a) { return (int)a + (long long)(typename T::size)(a); }
"""


@pytest.mark.parametrize("debug", [False, True])
def test_a_name_of_a_type_may_be_that_of_a_value_elsewhere(device, debug):
    casts = ["index(x[1])", "(index)(x[1])", "(index)-x[0]", "count(x[1])", "Code(x[1])", "::count(x[1])"]
    casts += ["size_t(x[1])", "Base::size(x[1])", "(Derived::size)*(x + 1)"]
    expected = {f"(x[1] == x[3]) + {cast}": 0 for cast in casts}
    expected |= {"Derived().f(x[1], x[3])": 0, "nested<Base>(x[1])": LOW, "shadows(n, 2)": 35}
    expected |= {"(other::index) - 1 + other::count(n) + (x[1] == x[3]) + index(x[1]) + Sized().size(1)": 39}
    assert differences(SHARED_NAMES, expected, debug=debug) == {}
    expected |= {"[&] { unsigned char implicit = 300.5f; int n = 0.5f * x[7]; return implicit + n; }()": 194}
    assert differences(SHARED_NAMES, expected, debug=debug) == {}


CONSTANT_TYPES = """
constexpr float large = 300.5f;
template <class T> __device__ T implicitly(float value) { return value; }
template <class T> struct Traits { static const int size = 3; static constexpr T large = 70000.5; };
struct Real { __device__ operator float() { return 300.5f; } };
struct Field { unsigned bits : 4; };
typedef unsigned char byte;
"""
CONSTANTS = {
    "(unsigned char)300.5f": 44,
    "(signed char)-200.5": 56,
    "byte(large)": 44,
    "static_cast<short>(Traits<double>::large)": 4464,
    "(byte).3005e3f + (byte)(float)300 + (byte)Real()": 132,
    "[] { const float v = 300.5f; return (byte)v; }()": 44,
    "[] { float v = 300.5f; byte implicit = v; return implicit; }()": 44,
    "[] { byte implicit = 300.5f; return implicit; }()": 44,
    "[] { const byte implicit = large; return implicit; }()": 44,
    "[&] { byte list[] = {(byte)300.5f, 1}; return list[n - 32]; }()": 44,
    "uchar2{(byte)large, 1}.x": 44,
    "implicitly<signed char>(-200.5f)": 56,
    "(short)(n > 0 ? 70000.5f : x[0])": 4464,
    "(long long)__int_as_float(0x7fc00000)": -(2**63),
    "(int)__longlong_as_double(0x7ff8000000000000)": LOW,
    "[] { int implicit = 1e10f; return implicit; }()": HIGH,
    "(byte)large + (int)Traits<int>::size + (int)Field{5}.bits + (byte)((size_t)(x + 1) - (size_t)x)": 56,
}


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("text", CONSTANTS)
def test_a_constant_is_converted_as_a_variable_is(device, text, debug):
    assert differences(CONSTANT_TYPES, {text: CONSTANTS[text]}, debug=debug) == {}


OUTSIDE_FUNCTIONS = {
    "struct S { float f; unsigned u = f; };": 0,
    "struct S { float f; unsigned first = 1, u = f * first; };": 0,
    "struct S { float f; long long u = 1 + (long long)(unsigned)f; };": 1,
    "struct S { float f; unsigned u{unsigned(f)}; };": 0,
    "struct S { float f; int4 v = {1, f > 0 ? 1 : (int)unsigned(f), 1, 1}; int u = v.y; };": 0,
    "template <class T, int = 2> struct R { float f; T u = f; }; using S = R<unsigned>;": 0,
    "struct R { float f; __device__ operator float() { return f; } }; struct S { R r; unsigned u = r; };": 0,
    "struct S { float f; __device__ S(float f) : f{f} {} __device__ void g() {} unsigned u = f; };": 0,
    "struct S { float f; unsigned char u = (unsigned char)300.5f; };": 44,
    "__device__ float g = -3e9f; __device__ unsigned h(unsigned u = (unsigned)g) { return u; }"
    "struct S { float f; unsigned u = h(); };": 0,
    "__device__ unsigned char g = 300.5f; struct S { float f; int u = g; };": 44,
    "__constant__ unsigned char g[] = {1, (unsigned char)300.5f}; struct S { float f; int u = g[1]; };": 44,
    "struct S { float f; uint2 v = make_uint2(f, 2 * f); unsigned u = v.x + v.y; };": 0,
    "struct T { __device__ unsigned operator[](unsigned i) { return i; } };"
    "struct S { float f; unsigned u = T()[f]; };": 0,
    "struct S { float f; unsigned list[2] = {f, f}, u = list[1]; };": 0,
    "template <class T> __device__ auto local() { struct S { float f; T u = f; }; return S(); }"
    "using S = decltype(local<unsigned>());": 0,
    "namespace own::cuda { struct S { float f; unsigned u = f; }; } using own::cuda::S;": 0,
    "__device__ auto local() { struct S { float f; unsigned u = f; }; return S(); }"
    "using S = decltype(local());": 0,
    "template <class T> struct R { T u = -1e30f, v{-1e30f}; };"
    "struct H { __device__ H(float) {} __device__ H(int) {} };"
    "struct S { float f; R<H> h; int u = R<int>().u / 2 + R<int>().v / 2; };": LOW,
    "const unsigned g = (unsigned)5e9f; struct S { float f; unsigned u = g; };": 705032704,
}


@pytest.mark.parametrize("declarations", OUTSIDE_FUNCTIONS)
def test_a_conversion_outside_a_function_gives_the_same(device, declarations):
    assert differences(declarations, {"S{x[1]}.u": OUTSIDE_FUNCTIONS[declarations]}) == {}


def test_a_lambda_in_an_initial_value_converts_as_any_function(device):
    declarations = "struct S { float f; unsigned u = [&] { int n = 0; n += f; return f; }(); };"
    assert differences(declarations, {"S{x[1]}.u": 0}, device_as_default_execution_space=True) == {}


@pytest.mark.cpu_device
@pytest.mark.parametrize("debug", [False, True])
def test_a_constant_that_is_converted_implicitly_is_right_or_a_fault(device, debug):
    """Which of the two depends on the host's compiler."""
    text = "[&] { byte c = 0; if (n == 32) c = large; else c = 400.f; return c; }()"
    try:
        outcome = str(evaluate(CONSTANT_TYPES, [text], debug=debug)[text])
    except CUDAError as error:
        outcome = str(error)
    assert outcome == "44" or re.search(
        r"the constant 300\.5 to '.*', which cannot hold it, at k\.cu:9", outcome
    )


WIDE = {"(unsigned)(long double)x[1]": 0, "(unsigned char)(x[7] * 1.0L)": 44, "(int)(y[2] * 1.0L)": LOW}
WIDE |= {
    "(long long)((__int128)(y[13] * 1e30) >> 64)": 2**63 - 1,
    "(long long)((__int128)x[2] >> 64)": -(2**63),
}
WIDE |= {
    "(long long)((unsigned __int128)x[1] >> 64)": 0,
    "(long long)((unsigned __int128)x[2] >> 64)": -(2**63),
}


@pytest.mark.parametrize("text", WIDE)
def test_a_conversion_with_more_than_64_bits_is_right_or_a_fault(device, text):
    """With GCC, the CPU device reports a fault."""
    try:
        outcome = str(evaluate("", [text], device_int128=True)[text])
    except CUDAError as error:
        outcome = str(error)
    assert outcome == str(WIDE[text]) or re.search(r"which cannot hold it, at k\.cu:2; .* 64 bits", outcome)


OWN_OPERATORS = """
namespace flags { enum Flag { one = 1 }; enum class Scoped { two = 2 }; }
__device__ int operator<<(flags::Flag flag, int n) { return flag + n; }
__device__ int operator>>(flags::Scoped scoped, int n) { return int(scoped) - n; }
struct Sum { int value; __device__ Sum operator<<(int n) const { return {value + n}; } };
struct Narrow { unsigned bits : 4; };
struct Wide { Sum bits; };
"""


def test_a_sources_own_shift_operators_are_called(device):
    expected = {"flags::one << n": 33, "flags::Scoped::two >> n": -30, "(Wide{{6}}.bits << n).value": 38}
    expected |= {"Narrow{3}.bits << n / 16": 12, "5 << n": 0}
    assert evaluate(OWN_OPERATORS, expected) == expected


@pytest.mark.cpu_device
def test_a_long_shift_that_cannot_have_the_gpus_result_is_a_fault(device):
    with pytest.raises(CUDAError, match=r"shifted a value of 32 bits by 32, at k\.cu:3"):
        evaluate("struct Five { __device__ operator int() const { return 5; } };\n", ["Five() << n"])


LOOK_ALIKES = """
template <class T, class Index> struct Traits { typedef T value; using size = Index; };
template <class F> struct Function;
template <class R, class A> struct Function<R(A)> { static constexpr int count = (int)sizeof(A) * int(2); };
template <class R, class A> struct Function<R(A) const> {};
template <class R, class A> struct Function<R(A) &&> { using Other = R(A) &; };
template <class Base> struct Derived : Base {
  __device__ Derived(int n) : Base(n), more(n) {}
  __device__ int operator()(int) const { return more; }
  __device__ auto operator+(int) -> int { return 1; }
  int more;
};
typedef struct { int first; } Pair;
__device__ int* first(int* p);
struct Fixed { __device__ Fixed(int) {} Fixed(Fixed&&) = delete; };
struct Matrix { __device__ int operator()(int i) const { return i; } };
template <int T> __device__ int less_one() { return (T) - 1; }
__device__ int size(int n) { return n; }
__device__ int shadows(int value, int* Index) {
  Matrix R;
  int(copy) = value, (*rows)[1] = (int(*)[1])Index;
  return (value) * 2 + size(value) + R(3) * 2 + (Index)[0] + copy + rows[0][0];
}
typedef const char* Text;
typedef int (*Callback)(int);
__device__ float size(float x) { return x; }
template <int A, int> struct Both { static const int first = A; };
enum Mode { slow, fast };
const int tile = 4 * 2.5;
__device__ int rest;
template <class T, int N = (1 > 0)> struct Members {
  Text text = "text", none = nullptr;
  Callback call = size;
  Mode mode = fast;
  int shifted = 1 << N, rest = 5, paired = sizeof(typename Traits<T, char>::size) * Both<1, 0>::first;
  typename Traits<T, char[N == 1]>::value other;
  T value = T(2), list[tile] = {T(1.5)};
  int sum = Function<T(T)>::count + less_one<5>() + shifted - 2 * paired, bits : 4;
  __device__ bool operator==(const Members& other) const { return sum == other.sum; }
  Members& operator=(const Members&) = default;
  __device__ int total(int n = (int)sizeof(T)) {
    return call(mode) + value + list[0] + sum + !none + n - ::rest;
  }
};
"""


@pytest.mark.parametrize("std", ["c++14", "c++20"])
def test_what_only_looks_like_a_cast_keeps_its_meaning(device, std):
    expected = {"Function<int(short)>::count": 4, "Derived<Fixed>(n)(0)": 32, "less_one<5>()": 4}
    expected |= {"shadows(1, &n)": 74, "sizeof(int) * n": 128, "[](int) mutable { return 1; }(n)": 1}
    expected |= {"Members<int>().total()": 21}
    assert evaluate(LOOK_ALIKES, expected, std=std) == expected
    expected |= {"(unsigned)x[1]": 0}  # Only with such a cast does the CPU device look for the others.
    assert evaluate(LOOK_ALIKES, expected, std=std) == expected
    expected |= {"(unsigned char)300.5f": 44}  # With this it looks for more.
    assert evaluate(LOOK_ALIKES, expected, std=std) == expected
