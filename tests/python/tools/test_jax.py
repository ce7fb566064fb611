"""cuspid.for_jax, on whichever backend JAX has."""

import numpy as np
import pytest

import cuspid
from support import CUDAError, compiled

jax = jnp = None
pytestmark = [pytest.mark.cuspid_only, pytest.mark.usefixtures("device")]

SOURCE = """
struct Line { const float* x; float2 terms; };
__global__ void add_reversed(float a, const float* x, float* y, int* count, int n) {
  for (int i = 0; i < n; ++i) y[i] += a * x[n - 1 - i];
  if (count) *count = n;
}
__global__ void line(Line line, float* y) {
  y[threadIdx.x] = line.terms.x * line.x[threadIdx.x] + line.terms.y;
}
"""
X = np.float32([1, 2, 3])


@pytest.fixture(autouse=True)
def import_jax():
    """Not at collection, when every worker would import it."""
    global jax, jnp
    jax = pytest.importorskip("jax")
    jnp = jax.numpy


def add(a, x, y, is_counted=True, source=SOURCE, **shape):
    count = jax.ShapeDtypeStruct((), np.int32) if is_counted else None
    kernel = cuspid.for_jax(compiled(source).get_kernel("add_reversed"))
    return kernel(a, x, y, count, np.size(y), **{"grid": 1, "block": 1, **shape})


def lists(arrays):
    return [None if array is None else array.tolist() for array in arrays]


@pytest.mark.parametrize(
    "wrap", [lambda function: function, lambda function: jax.jit(function)], ids=["eager", "jit"]
)
def test_results_are_returned_and_inputs_stay(wrap):
    x = jnp.asarray(X)
    assert lists(wrap(lambda x: add(10, x, x))(x)) == [[31, 22, 13], 3]
    assert lists(wrap(lambda x: add(10, x + 0, x + 0, False))(x)) == [[31, 22, 13], None]
    assert lists(wrap(lambda x: add(10, x, x, False, grid=0))(x)) == [[1, 2, 3], None]
    assert x.tolist() == [1, 2, 3]


def test_vmap_and_scan_run_it_for_each_row():
    rows = jnp.stack([X, 2 * X])
    assert lists(jax.jit(jax.vmap(lambda x: add(1, x, X)))(rows)) == [[[4, 4, 4], [7, 6, 5]], [3, 3]]
    assert jax.lax.scan(lambda y, x: add(1, x, y), jnp.zeros(3), rows)[0].tolist() == [9, 6, 3]


def test_a_struct_may_hold_arrays_that_are_read():
    line = cuspid.for_jax(compiled(SOURCE).get_kernel("line"))
    out = jax.ShapeDtypeStruct((3,), np.float32)
    function = jax.jit(lambda x, a=jnp.float32(2): line({"x": x, "terms": (a, 0.5)}, out, grid=1, block=3))  # noqa: B008
    assert lists(function(X)) == [[2.5, 4.5, 6.5]]


def test_an_edited_kernel_meets_no_stale_program():
    assert lists(add(1, X, X, False)) == [[4, 4, 4], None]
    assert lists(add(1, X, X, False, SOURCE.replace("y[i] +=", "y[i] -="))) == [[-2, 0, 2], None]


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: add(x[0], x, x), "argument 1: a traced value .*static_argnums"),
        (lambda x: add(1, x.astype(int), x), r"argument 2: expected float const\*, got .*array of int32"),
        (
            lambda x: add(1, jax.ShapeDtypeStruct(x.shape, x.dtype), x),
            "argument 2: a pointer to const needs an array's values",
        ),
        (lambda x: add(1, cuspid.zeros(3, "f4"), x), "argument 2: cuspid.for_jax takes only JAX's arrays"),
        (
            lambda x: compiled(SOURCE).get_kernel("add_reversed")(1, None, x, None, 0, grid=1, block=1),
            "argument 3: .*traced.*cuspid.for_jax",
        ),
    ],
    ids=range(5),
)
def test_mistakes_are_named_while_tracing(function, words):
    with pytest.raises(TypeError, match=f"kernel 'add_reversed', {words}"):
        jax.jit(function).trace(X)


def test_a_refused_launch_is_reported():
    with pytest.raises((RuntimeError, ValueError, CUDAError), match="2048 threads"):
        jax.block_until_ready(add(1, X, X, block=(1024, 2)))
