"""A kernel must keep to the slices that it is given, however it is launched."""

import numpy as np
import pytest

import cuspid
from support import CUDAError, core, output_of

pytestmark = [pytest.mark.cpu_device, pytest.mark.cuspid_only]

SOURCE = """
struct Pair { int *first, *second; };
extern "C" __global__ void store(char padding, int* x, int i) { x[i] = 1; }
extern "C" __global__ void store_second(Pair pair, int i) { pair.second[i] = 1; }
extern "C" __global__ void store_through(int* x, int** pointer, int i) { (*pointer)[i] = x[0]; }
extern "C" __global__ void shift(const int* from, int* to, int i) { to[i] = from[i + 1]; }
extern "C" __global__ void fill_to_the_end(int* x, const int* next, int n) {
  for (int* at = x; at != &x[n]; ++at) *at = next[0];
}
extern "C" __global__ void load(const int* x, int* out) { *out = *x; }
"""
STRIDED = """#include <cuda/std/mdspan>
using Column = cuda::std::mdspan<int, cuda::std::dextents<int, 1>, cuda::std::layout_stride>;
extern "C" __global__ void store(Column x, int i) { x.data_handle()[i] = 1; }
"""


@pytest.fixture(scope="module")
def code():
    return cuspid.compile(SOURCE, name="slices.cu")


@pytest.fixture
def x(device):
    return cuspid.zeros(200, "i4")


def fault_of(work):
    try:
        work()
        cuspid.core.Device().sync()
    except CUDAError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("part", "index", "words"),
    [
        (np.s_[:100], 100, "0 bytes past the end of a 400-byte slice"),
        (np.s_[100:], -1, "4 bytes before a 400-byte slice"),
        (np.s_[50:50], 0, "a 0-byte slice"),
    ],
)
def test_a_step_outside_a_slice_is_out_of_bounds(code, x, part, index, words):
    fault = fault_of(lambda: code.get_kernel("store")(0, x[part], index, grid=1, block=1))
    assert words in fault
    assert "slices.cu:3" in fault


def test_a_slice_in_a_struct_is_checked(code, x):
    pair = x[:10], x[100:110]
    assert "40-byte slice" in fault_of(lambda: code.get_kernel("store_second")(pair, 10, grid=1, block=1))


def test_a_slice_is_checked_in_a_graph(code, x, stream):
    with stream.capture() as graph:
        code.get_kernel("store")(0, x[:100], 100, grid=1, block=1)
    assert "400-byte slice" in fault_of(lambda: graph.launch(stream))


def test_each_launch_of_a_batch_has_its_own_slice(code, x, stream):
    def batch(size, index):
        with cuspid.batched(stream):
            for _ in range(200):
                code.get_kernel("store")(0, x[:size], index, grid=1, block=1)

    assert [fault_of(lambda size=size: batch(size, size - 1)) for size in (10, 20, 30, 40)] == [""] * 4
    assert "120-byte slice" in fault_of(lambda: batch(30, 39))


def test_other_ways_into_the_allocation_stay_open(code, x):
    address = int(x.handle)
    code.get_kernel("store")(0, x[:100], 99, grid=1, block=1)
    code.get_kernel("store")(0, address, 150, grid=1, block=1)
    code.get_kernel("store_second")((x[:10], x), 151, grid=1, block=1)
    pointer = cuspid.to_device(np.uint64([address]))
    code.get_kernel("store_through")(x[99:100], int(pointer.handle), 152, grid=1, block=1)
    assert np.flatnonzero(cuspid.to_host(x)).tolist() == [99, 150, 151, 152]


def test_a_step_into_the_next_argument_is_out_of_bounds(code, x):
    shift = code.get_kernel("shift")
    assert fault_of(lambda: shift(x[:100], x[100:], 98, grid=1, block=1)) == ""
    assert fault_of(lambda: code.get_kernel("fill_to_the_end")(x[:100], x[100:], 100, grid=1, block=1)) == ""
    assert "past the end of a 400-byte slice" in fault_of(
        lambda: shift(x[:100], x[100:], 99, grid=1, block=1)
    )


def test_the_gaps_of_a_strided_array_are_out_of_bounds(x):
    store = cuspid.compile(STRIDED).get_kernel("store")
    assert fault_of(lambda: store(x[::4], 8, grid=1, block=1)) == ""
    assert "out of bounds" in fault_of(lambda: store(x[::4], 9, grid=1, block=1))


def test_a_block_of_a_cache_has_its_own_size_and_comes_back_unset(code, x, device, stream):
    cache, store, load = core.CachingMemoryResource(device), code.get_kernel("store"), code.get_kernel("load")
    with cache.allocate(40, stream=stream) as block:
        assert fault_of(lambda: store(0, block, 0, grid=1, block=1, stream=stream)) == ""
        assert fault_of(lambda: load(block, x, grid=1, block=1, stream=stream)) == ""
    with cache.allocate(40, stream=stream) as block:
        assert cache.statistics.hits == 1
        assert "unset memory" in fault_of(lambda: load(block, x, grid=1, block=1, stream=stream))


def test_an_overrun_of_a_cached_block_is_out_of_bounds(code, device, stream):
    block = core.CachingMemoryResource(device).allocate(40, stream=stream)
    assert "40-byte" in fault_of(
        lambda: code.get_kernel("store")(0, block, 10, grid=1, block=1, stream=stream)
    )


@pytest.mark.parametrize("has_access", [False, True])
def test_another_devices_memory_needs_peer_access(has_access):
    script = f"""
        import cuspid
        first, second = cuspid.core.Device(0), cuspid.core.Device(1)
        pool = cuspid.core.DeviceMemoryResource(second, {{}})
        pool.peer_accessible_by = [first] if {has_access} else []
        far = pool.allocate(4, stream=second.default_stream)
        second.sync()
        cuspid.compile({SOURCE!r}).get_kernel("store")(0, int(far.handle), 0, grid=1, block=1)
        try:
            first.sync()
        except cuspid.CUDAError as error:
            print(error)
    """
    error = output_of(script, CUSPID_CPU_DEVICES=2)
    assert error == "" if has_access else "to which device 0 has no peer access" in error
