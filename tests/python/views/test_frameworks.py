"""torch, CuPy and JAX. Their work is held back by a slow kernel, so that a missing wait shows."""

import numpy as np
import pytest

import cuspid
from support import compiled, core, target

pytestmark = [pytest.mark.gpu, pytest.mark.cuspid_only]

SOURCE = """
__global__ void dawdle() { for (const long long start = clock64(); clock64() - start < 100000000;) {} }
__global__ void twice(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
"""


def launch(stream, name, *arguments):
    compiled(SOURCE, "dawdle", "twice").get_kernel(name)(*arguments, grid=1, block=4, stream=stream)


def view_of(array, stream=-1):
    return target("core.utils").StridedMemoryView.from_dlpack(array, stream)


@pytest.fixture
def torch(device):
    return pytest.importorskip("torch")


@pytest.fixture(params=["torch", "torch on a side stream", "cupy", "cupy on a side stream"])
def library(request, stream):
    """The module, a maker of four ones, and the stream that it works on."""
    module = pytest.importorskip(request.param.split()[0])
    if module.__name__ == "torch":
        own = module.cuda.Stream() if "side" in request.param else module.cuda.default_stream()
        scope, handle, options = module.cuda.stream(own), own.cuda_stream, {"device": "cuda"}
    else:
        own = module.cuda.Stream(non_blocking=True) if "side" in request.param else module.cuda.Stream.null
        scope, handle, options = own, own.ptr, {"dtype": "f4"}
    with scope:
        # The first run of a kernel loads it, which waits for the device and would hide a missing wait.
        warm = module.ones(4, **options)
        warm += 2
        launch(stream, "twice", warm, warm + 1)
        launch(stream, "dawdle")
        stream.device.sync()
        yield module, lambda: module.ones(4, **options), core.Stream.from_handle(handle)


def test_a_launch_runs_between_the_work_of_the_library(library, stream):
    _, ones, theirs = library
    x, y = ones(), ones()
    launch(theirs, "dawdle")
    x += 2
    launch(stream, "twice", x, y)
    assert cuspid.to_host(y, stream=stream).tolist() == [6] * 4
    launch(stream, "dawdle")
    launch(stream, "twice", y, x)
    assert (x + 1).tolist() == [13] * 4


def test_a_view_orders_its_stream(library, stream):
    _, ones, theirs = library
    x, y = ones(), cuspid.zeros(4, "f4", stream=stream)
    launch(theirs, "dawdle")
    x += 2
    launch(stream, "twice", view_of(x, int(stream.handle)).ptr, y)
    assert cuspid.to_host(y, stream=stream).tolist() == [6] * 4


def test_an_export_is_typed_ordered_and_keeps_its_memory(library, stream):
    module, *_ = library
    array = cuspid.to_device(np.ones((2, 2), "f4"), stream=stream)
    launch(stream, "dawdle")
    launch(stream, "twice", array, array)
    taken = module.from_dlpack(array)
    array.close()
    cuspid.zeros((2, 2), "f4", stream=stream)
    assert (taken + 1).tolist() == [[3, 3], [3, 3]]


def test_cupy_reads_the_cuda_array_interface(stream):
    cupy = pytest.importorskip("cupy")
    array = cuspid.to_device(np.ones(4, "f4"), stream=stream)
    launch(stream, "dawdle")
    launch(stream, "twice", array, array)
    assert cupy.asarray(array).tolist() == [2] * 4


def test_unsuitable_cupy_arrays_are_refused(stream):
    cupy = pytest.importorskip("cupy")
    good = cupy.ones((4, 4), "f4")
    with pytest.raises(TypeError, match="got an array of float64"):
        launch(stream, "twice", cupy.ones(4), good)
    with pytest.raises(ValueError, match="not contiguous"):
        launch(stream, "twice", good.T, good)


def test_unsuitable_tensors_are_refused(torch, stream):
    good, pairs = torch.ones(4, device="cuda"), torch.ones(4, dtype=torch.complex64, device="cuda")
    for bad, error, words in [
        (torch.ones(4), TypeError, "host memory"),
        (good.bfloat16(), TypeError, "got an array of bfloat16"),
        (torch.ones(4, 4, device="cuda").T, ValueError, "not contiguous"),
        (pairs.conj(), BufferError, "argument 1: .*conjugate"),
        (pairs[:1].conj().imag, BufferError, "negative"),
    ]:
        with pytest.raises(error, match=words):
            launch(stream, "twice", bad, good)
    with pytest.raises(BufferError, match="conjugate"):
        view_of(pairs.conj())


def test_tensors_of_every_kind_are_viewed(torch, stream):
    tensor = torch.arange(12.0, device="cuda", requires_grad=True).reshape(3, 4)[1:, ::2]
    view = view_of(tensor)
    assert (view.ptr, view.shape, view.strides, view.device_id) == (tensor.data_ptr(), (2, 2), (4, 2), 0)
    assert cuspid.to_host(tensor, stream=stream).tolist() == tensor.tolist()
    assert (view_of(torch.empty(0, 3, device="cuda")).size, view_of(torch.ones(2), None).device_id) == (0, -1)
    assert (
        torch.from_dlpack(view_of(torch.ones(2, dtype=torch.bfloat16, device="cuda"))).dtype == torch.bfloat16
    )
    result = torch.zeros(4).pin_memory()
    launch(stream, "twice", torch.ones(4, device="cuda"), result)
    stream.sync()
    assert result.tolist() == [2] * 4


def test_jax_arrays_go_both_ways(stream):
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("needs JAX with CUDA")
    slow = jax.jit(lambda x: jax.lax.fori_loop(0, 3000, lambda _, y: y + 1, x)[:4])
    y = cuspid.zeros(4, "f4", stream=stream)
    for start in (0, 1, 2):
        launch(stream, "twice", slow(jax.numpy.full(1 << 22, start, "f4")), y)
        assert cuspid.to_host(y, stream=stream).tolist() == [2 * (start + 3000)] * 4
    launch(stream, "dawdle")
    launch(stream, "twice", y, y)
    assert jax.numpy.from_dlpack(y).tolist() == [4 * 3002] * 4
    assert view_of(jax.numpy.ones((2, 3))).shape == (2, 3)
    halves = jax.numpy.ones(2, "bfloat16")
    assert cuspid.to_host(halves, stream=stream).dtype == halves.dtype
