"""Device math gives the same numbers on a GPU and on the CPU device."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.cuspid_only  # NVIDIA's packages do not look for the toolkit's headers.

NAME_EXPRESSIONS = ("functions<float>", "functions<double>", "half_arithmetic")


@pytest.mark.parametrize(("name", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_math_functions(run, random, name, dtype):
    x, out = random.uniform(0.001, 0.999, 64).astype(dtype), np.zeros((64, 17), dtype)
    run(f"functions<{name}>", x, out, block=64)
    turns = np.pi * np.float64(5 * x)
    expected = [np.sin(x), np.arctan2(x, 2), np.exp2(x), np.log1p(x), np.tanh(x), np.cbrt(x), x**-0.5, x**3]
    expected += [np.sin(turns), np.cos(turns), x, x, x, x * x + x, np.rint(10 * x), x, np.minimum(x, 0.5)]
    assert_allclose(out.T, expected, rtol=16 * np.finfo(dtype).eps, atol=16 * np.finfo(dtype).eps)


def test_integer_intrinsics(run, random):
    pairs, out = random.integers(0, 1 << 32, (64, 2), np.uint32), np.zeros((64, 14), np.uint32)
    pairs[:3, 0] = 0, 1 << 31, 0xFFFFFFFF
    run("bits", pairs, out, block=64)
    for pair, results in zip(pairs, out, strict=True):
        (x, y), (signed_x, signed_y), parts = pair.tolist(), pair.view(np.int32).tolist(), pair.tobytes()
        expected = [x.bit_count(), 32 - x.bit_length(), (x & -x).bit_length(), int(f"{x:032b}"[::-1], 2)]
        expected += [x * y >> 32, signed_x * signed_y >> 32, (x & 0xFFFFFF) * (y & 0xFFFFFF), (x + y) // 2]
        expected += [abs(x - y) + 1, (y << 32 | x) >> 20, y]
        expected += [int.from_bytes(bytes(parts[i] for i in (0, 5, 2, 7)), "little")]
        expected += [1 + sum(parts[i] * parts[i + 4] for i in range(4)), min(x, y)]
        assert results.tolist() == [value % (1 << 32) for value in expected]


def test_conversions_to_integers_round_and_saturate(run):
    values, out = np.float32([2.5, -1.5, 3e9, -1e30, np.nan]), np.zeros((5, 7), np.int64)
    run("to_integers", values, out, block=5)
    low, high = -(1 << 31), (1 << 31) - 1
    assert out.tolist() == [
        [2, 2, 3, 2, 2, 2, 2],
        [-2, -1, -1, -2, 0, -1, -2],
        [high, high, high, high, 3_000_000_000, 3_000_000_000, high],
        [low, low, low, low, 0, -(1 << 63), low],
        [0, 0, 0, 0, 0, -(1 << 63), low],
    ]


def assert_encloses(lower, upper, exact):
    """They are the nearest values of their type on either side."""
    assert np.all((lower <= exact) & (exact <= upper))
    assert_array_equal(upper, np.where(lower == exact, lower, np.nextafter(lower, lower.dtype.type(np.inf))))


def test_directed_rounding_encloses_the_exact_result(run, random):
    pairs, out = random.normal(0, 9, (64, 2)).astype(np.float32), np.zeros((64, 4, 2), np.float32)
    run("directed", pairs, out, block=64)
    x, y = np.float64(pairs.T)
    assert_encloses(out[..., 0].T, out[..., 1].T, np.array([x / y, x * y, x + y, x / 3]))


@np.errstate(over="ignore")
def test_floats_round_to_16_bits(run, random):
    values = (random.integers(-(1 << 13), 1 << 13, 4096) * 2.0 ** random.integers(-40, 6, 4096)).astype("f")
    values[:6] = 0, np.inf, 65519.9, 65520, 2.0**-25, -1e30
    halves, bfloats = np.zeros((4096, 3), np.float16), np.zeros(4096, np.uint16)
    run("narrow", values, halves, bfloats, grid=16, block=256)
    assert_array_equal(halves[:, 0].view(np.uint16), values.astype(np.float16).view(np.uint16))
    assert_encloses(halves[:, 1], halves[:, 2], values)
    bits = values.view(np.uint32)
    assert_array_equal(bfloats, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)


def test_every_16_bit_float_widens_exactly(run):
    bits, out = np.arange(1 << 16, dtype=np.uint16), np.zeros((1 << 16, 2), np.float32)
    run("widen", bits, out, grid=256, block=256)
    assert_array_equal(out[:, 0], bits.view(np.float16).astype(np.float32))
    assert_array_equal(out[:, 1], (np.uint32(bits) << 16).view(np.float32))


def test_half_arithmetic(run, random):
    pairs, out = random.normal(0, 9, (32, 2)).astype(np.float16), np.zeros((32, 9), np.float16)
    total, factor = np.zeros(1, np.float16), np.float16(1.3)
    run("half_arithmetic", pairs, factor, out, total, block=32)
    x, y = np.float64(pairs.T)
    expected = [x + y, x * factor, x * y + factor, -x, np.maximum(x, y), np.floor(x), x < y, x * y]
    assert_array_equal(out.T, np.float16([*expected, x[np.arange(32) ^ 1]]))
    assert total[0] == 16
