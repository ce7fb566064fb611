"""Every type of parameter against every type of argument: the right value arrives, or nothing is queued."""

import ctypes
import math
import random
from dataclasses import dataclass
from fractions import Fraction
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

import cuspid
from support import ON_CPU_DEVICE, compiled, core

# Python 3.14 warns of the way that NumPy makes a ctypes structure.
pytestmark = [pytest.mark.cuspid_only, pytest.mark.filterwarnings("ignore:Due to '_pack_'")]

PAIR = np.dtype([("count", "i4"), ("weight", "f4")])
RECORDS = [
    PAIR,
    np.dtype([("weight", "f4"), ("count", "i4")]),
    np.dtype("f4,f4"),
    np.dtype("i4,i4"),
    np.dtype("f4,f4,f4"),
    np.dtype("f8,f8"),
]
NUMBERS = [np.dtype(code) for code in ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]]
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)


class Refused(Exception):
    pass


def require(condition):
    if not condition:
        raise Refused


@dataclass
class Given:
    """An argument, and what it means."""

    value: object
    number: object = None
    width: np.dtype | None = None  # Of a number that has a type.
    address: int | None = None
    elements: np.dtype | None = None  # Of an array.
    is_readonly: bool = False
    members: list | None = None
    record: np.dtype | None = None


def fields(dtype):
    return [(dtype.fields[name][1], dtype[name]) for name in dtype.names]


def rounded(number, dtype):
    """The nearest value of a floating-point type, worked out exactly."""
    if not math.isfinite(number):
        require(math.isnan(number) or np.isinf(dtype.type(number)))
        return number
    limits = ml_dtypes.finfo(dtype)
    step = Fraction(2) ** (max(math.frexp(number)[1] - 1, limits.minexp) - limits.nmant)
    nearest = round(Fraction(number) / step) * step
    require(abs(nearest) <= float(limits.max))
    return math.copysign(nearest, number)


@dataclass
class Number:
    dtype: np.dtype

    def expect(self, given):
        if self.dtype.kind in "iu" and self.dtype.itemsize == 8 and type(given.value) is core.Buffer:
            return given.address
        require(given.number is not None and not isinstance(given.number, complex))
        if self.dtype.kind in "biu":
            require(math.isfinite(given.number) and given.number == int(given.number))
            limits = SimpleNamespace(min=0, max=1) if self.dtype.kind == "b" else np.iinfo(self.dtype)
            require(limits.min <= given.number <= limits.max)
            return int(given.number)
        if given.width is not None and given.width == f"u{self.dtype.itemsize}" and self.dtype.itemsize <= 2:
            require(self.dtype.itemsize == 2)
            return np.uint16(given.number).view(self.dtype)
        return rounded(given.number, self.dtype)


@dataclass
class Pointer:
    takes: list | None  # The types of array; None for any.
    is_const: bool = False
    dtype = np.dtype("u8")

    def expect(self, given):
        if given.elements is not None:
            require(self.takes is None or given.elements in self.takes)
            require(self.is_const or not given.is_readonly)
        if given.address is not None:
            return given.address
        require(type(given.number) is int and 0 <= given.number < 2**64)
        require(given.width is None or given.width.itemsize == 8 or given.number == 0)
        return given.number


@dataclass
class Struct:
    dtype: np.dtype

    def expect(self, given):
        if given.record is not None:
            require(fields(given.record) == fields(self.dtype))
            return given.members
        if isinstance(given.number, complex):
            require([field.kind for _, field in fields(self.dtype)] == ["f", "f"])
            given = Given(None, members=[given.number.real, given.number.imag])
        require(given.members is not None and len(given.members) == len(self.dtype))
        return [Number(self.dtype[i]).expect(Given(each, each)) for i, each in enumerate(given.members)]


def types(*codes):
    return [np.dtype(code) for code in codes]


SPELLINGS = (
    "bool,signed char,unsigned char,short,unsigned short,int,unsigned,long long,size_t,__half,float,double"
)
PARAMETERS = {
    **{name: Number(dtype) for name, dtype in zip(SPELLINGS.split(","), NUMBERS, strict=True)},
    "__nv_bfloat16": Number(BFLOAT16),
    "Level": Number(np.dtype("u2")),
    "void*": Pointer(None),
    "const void*": Pointer(None, True),
    "char*": Pointer(None),
    "int*": Pointer(types("i4")),
    "const unsigned*": Pointer(types("u4"), True),
    "float* __restrict__": Pointer(types("f4", "c8")),
    "const double*": Pointer(types("f8", "c16"), True),
    "__half*": Pointer(types("f2")),
    "const __nv_bfloat16*": Pointer([BFLOAT16], True),
    "const uchar4*": Pointer(types("u1", "?"), True),
    "float2*": Pointer(types("f4", "c8", "f4,f4")),
    "cuda::std::complex<float>*": Pointer(types("f4", "c8", "f4,f4")),
    "Row*": Pointer(types("f4", "c8", "f4,f4,f4"), True),
    "const Pair*": Pointer([PAIR], True),
    "const float**": Pointer(types("u8", "i8")),
    "float2": Struct(np.dtype("f4,f4")),
    "int2": Struct(np.dtype("i4,i4")),
    "float3": Struct(np.dtype("f4,f4,f4")),
    "double2": Struct(np.dtype("f8,f8")),
    "Pair": Struct(PAIR),
}
if not ON_CPU_DEVICE:
    PARAMETERS |= {
        "__nv_fp8_e4m3": Number(np.dtype(ml_dtypes.float8_e4m3fn)),
        "__nv_fp8_e5m2": Number(np.dtype(ml_dtypes.float8_e5m2)),
    }

SOURCE = """
#include <cuda/std/complex>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
struct Pair { int count; float weight; };
enum class Level : unsigned short { low };
typedef const float Row[3];
"""
if not ON_CPU_DEVICE:
    SOURCE += "#include <cuda_fp8.h>\n"
SOURCE += "".join(
    f'extern "C" __global__ void echo{i}({name} x, void* out) {{ memcpy(out, (void*)&x, sizeof x); }}\n'
    for i, name in enumerate(PARAMETERS)
)


def numbers(generator):
    def integer():
        return generator.choice([1, 1, -1]) * 2 ** generator.randrange(66) + generator.randint(-1, 1)

    def real():
        return generator.choice([1, -1]) * generator.random() * 2.0 ** generator.randint(-30, 140)

    special = [0, 1, 2, -1, True, 3.0, -0.0, 1.5, math.inf, math.nan, 1.5 - 2j, 1e39 + 0j]
    for value in [*special, *(make() for make in (integer, real) for _ in range(12))]:
        yield Given(value, value)
    for dtype in [*NUMBERS, BFLOAT16, *types("c8", "c16")] * 3:
        value = np.frombuffer(generator.randbytes(dtype.itemsize), dtype)[0]
        if dtype.kind == "b" or generator.random() < 0.5:
            value = dtype.type(generator.randrange(100) / 4)
        number = float(value) if dtype == BFLOAT16 else value.item()
        yield Given(value, number, dtype)
        if dtype in NUMBERS and dtype != "f2":
            yield Given(np.ctypeslib.as_ctypes_type(dtype)(number), number, dtype)


def structs(generator):
    for count in (0, 1, 2, 2, 2, 3, 3, 4):
        members = [generator.choice([0, 7, -9.75, 2**31, 3.0]) for _ in range(count)]
        yield Given(generator.choice([tuple, list])(members), members=members)
    for dtype in RECORDS:
        members = [generator.randrange(100) for _ in dtype.names]
        yield Given(np.array(tuple(members), dtype)[()], members=members, record=dtype)
        yield Given(np.ctypeslib.as_ctypes_type(dtype)(*members), members=members, record=dtype)


def memory():
    yield Given(None, address=0)
    buffer = core.Device().allocate(48, stream=core.Device().default_stream)
    yield Given(buffer, address=int(buffer.handle))
    for dtype in [*NUMBERS, BFLOAT16, *types("c8", "c16"), *RECORDS]:
        array = cuspid.empty(12, dtype)
        yield Given(array, address=int(array.handle), elements=dtype)
        if dtype in NUMBERS:
            interface = {**array.__cuda_array_interface__, "data": (int(array.handle), True)}
            frozen = SimpleNamespace(array=array, __cuda_array_interface__=interface)
            yield Given(frozen, address=int(array.handle), elements=dtype, is_readonly=True)


def arguments():
    generator = random.Random(13)
    others = [Given(value) for value in ("2", b"12345678", object(), ctypes.c_wchar_p)]
    return [*numbers(generator), *structs(generator), *memory(), *others]


@pytest.mark.parametrize("name", PARAMETERS)
def test_each_argument_arrives_by_value_or_is_refused(received, name):
    parameter, symbol = PARAMETERS[name], f"echo{list(PARAMETERS).index(name)}"
    kernel, wrong = compiled(SOURCE).get_kernel(symbol), []
    for given in arguments():
        try:
            expected = parameter.expect(given)
            expected = repr(
                np.array(tuple(expected) if parameter.dtype.names else expected, parameter.dtype)[()]
            )
        except Refused:
            expected = "refused"
        try:
            got = repr(received(kernel, parameter.dtype, given.value)[0])
        except (TypeError, OverflowError) as error:
            got = "refused" if str(error).startswith(f"kernel '{symbol}', argument 1: ") else str(error)
        if got != expected:
            wrong.append(f"{given}: {got}, not {expected}")
    assert not wrong, "\n".join(wrong)
