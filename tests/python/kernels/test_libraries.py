"""The libraries that kernels use work alike on a GPU and on the CPU device."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.cuspid_only  # NVIDIA's packages do not look for the toolkit's headers.

SUMS = {"sums<int>": "i4", "sums<double>": "f8"}
PRODUCTS = {
    "product<16, 16, 16, half, half, float>": ((16, 16, 16), "f2", "f4"),
    "product<32, 8, 16, half, half, half>": ((32, 8, 16), "f2", "f2"),
    "product<8, 32, 16, signed char, signed char, int>": ((8, 32, 16), "i1", "i4"),
    "product<16, 16, 8, wmma::precision::tf32, float, float>": ((16, 16, 8), "f4", "f4"),
    "product<8, 8, 4, double, double, double>": ((8, 8, 4), "f8", "f8"),
}
NAME_EXPRESSIONS = (*SUMS, *PRODUCTS)


def test_containers_of_the_standard_library(run):
    out, z = np.zeros(6, "f4"), 9 + 7j
    run("containers", np.arange(12, dtype="f4"), out)
    w = np.exp(z / 10) * z
    assert_allclose(out, [9, 7, w.real, w.imag, abs(z), 4], rtol=1e-5)


def test_complex_numbers(run):
    (a, b), out = np.complex64([3 - 4j, 1e25 + 2e25j]), np.zeros(3, "c8")
    run("complex_numbers", np.array([a, b]), out)
    assert_allclose(out, [a * b + a.conjugate(), complex(a) / complex(b), 5 + 3j], rtol=1e-6)


def test_atomics_release_and_acquire(run):
    flags, sums, total = np.zeros(4, "i4"), np.zeros(4, "i4"), np.zeros(1, "f4")
    run("relay", flags, sums, total, grid=4, block=8)
    assert (sums.tolist(), total[0]) == ([0, 1, 3, 6], 16)


@pytest.mark.parametrize("name", SUMS)
def test_reductions_and_scans(run, random, name):
    x, out = random.integers(-99, 99, 96).astype(SUMS[name]), np.zeros((96, 7), SUMS[name])
    run(name, x, out, block=96)
    assert out[0, :3].tolist() == [x.sum(), x[:50].sum(), x.max()]
    assert_array_equal(out[:, 3:5].T, [x.cumsum(), x.cumsum() - x])
    assert_array_equal(out[::8, 5], x.reshape(12, 8).sum(axis=1))
    assert_array_equal(out[:, 6], np.maximum.accumulate(x.reshape(3, 32), axis=1).ravel())


@pytest.mark.parametrize("run", [{}, {"debug": True}], indirect=True, ids=["optimized", "with assertions"])
def test_sorts_and_a_histogram(run, random):
    x, (ascending, descending, heads) = random.integers(0, 128, 256, "i4"), np.zeros((3, 256), "i4")
    counts = np.zeros(128, "i4")
    run("sorts", x, ascending, descending, heads, counts, block=64)
    x.sort()
    assert_array_equal([ascending, descending, heads], [x, x[::-1], np.diff(x, prepend=-1) != 0])
    assert_array_equal(counts, np.bincount(x, minlength=128))


@pytest.mark.parametrize("name", PRODUCTS)
def test_warps_multiply_matrices(run, random, name):
    (m, n, k), factor, total = PRODUCTS[name]
    a, b, c = (random.integers(-5, 5, (2, *shape)) for shape in [(m, k), (n, k), (m, n)])
    out = c.astype(total)
    run(name, a.astype(factor), b.astype(factor), out, block=64)
    assert_array_equal(out, 2 * a @ b.swapaxes(1, 2) + c)


def test_words_of_small_integers(run, random):
    pairs, out = random.integers(0, 1 << 32, (64, 2), "u4"), np.zeros((64, 5), "u4")
    run("words", pairs, out, block=64)

    def parts(words, dtype):
        return np.ascontiguousarray(words).view(dtype).reshape(64, -1).astype(int)

    (x, y), (sx, sy), (hx, hy) = ([parts(p, dtype) for p in pairs.T] for dtype in ("u1", "i1", "i2"))
    assert_array_equal(parts(out[:, 0], "u1"), np.minimum(x + y, 255))
    assert_array_equal(parts(out[:, 1], "i1"), np.maximum(sx, sy))
    assert_array_equal(out[:, 2], abs(x - y).sum(axis=1))
    assert_array_equal(parts(out[:, 3], "i2"), np.where(hx > hy, -1, 0))
    assert_array_equal(parts(out[:, 4], "i2"), np.maximum(hx, hy).clip(0))
