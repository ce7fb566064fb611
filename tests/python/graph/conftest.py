import gc
import time
from types import SimpleNamespace

import numpy as np
import pytest

from support import compiled, core, download, host_view, pinned, upload

SOURCE = """
// NVIDIA's packages do not find the header that declares it.
extern "C" __device__ __cudart_builtin__ void cudaGraphSetConditional(cudaGraphConditionalHandle, unsigned);
extern "C" __global__ void add(int* x, int amount) { atomicAdd(x, amount); }
extern "C" __global__ void append_digit(int* x, int digit) { *x = *x * 10 + digit; }
extern "C" __global__ void scale(float* x, float factor) { *x *= factor; }
extern "C" __global__ void count_blocks(int* x) { if (threadIdx.x == 0) atomicAdd(x, 1); }
extern "C" __global__ void set_from(cudaGraphConditionalHandle condition, const int* x) {
  cudaGraphSetConditional(condition, *x);
}
extern "C" __global__ void count_down(cudaGraphConditionalHandle condition, int* x) {
  cudaGraphSetConditional(condition, --*x > 0);
}
template <class T> __global__ void generic(T*) {}
"""


@pytest.fixture
def kernels(device):
    code = compiled(SOURCE, "generic<int>")
    names = ["add", "append_digit", "scale", "count_blocks", "set_from", "count_down"]
    return SimpleNamespace(generic=code.get_kernel("generic<int>"), **{n: code.get_kernel(n) for n in names})


@pytest.fixture
def one():
    return core.LaunchConfig(grid=1, block=1)


@pytest.fixture
def cell(stream):
    """Makes a buffer of one int32 on the device."""
    return lambda value=0: upload(np.int32([value]), stream)


@pytest.fixture
def read(stream):
    """Waits for the stream and returns the first int32 of a buffer."""
    return lambda buffer: int(download(buffer, stream, np.int32)[0])


class Tracked:
    """Host memory behind a Buffer that notes when the last user lets go of it."""

    def __init__(self):
        self.memory = pinned(np.zeros(1, np.int32))
        self.values = host_view(self.memory, np.int32)
        self.notes = notes = []

        class Owner:
            def __del__(self):
                notes.append("released")

        self.buffer = core.Buffer.from_handle(self.memory.handle, 4, owner=Owner())

    def take(self):
        """Hands the Buffer over, keeping no reference to it."""
        return self.__dict__.pop("buffer")

    def is_released(self, patience=5.0):
        """Releases happen on another thread, a moment after the last use."""
        gc.collect(0)
        deadline = time.monotonic() + patience
        while not self.notes and time.monotonic() < deadline:
            time.sleep(0.001)
        return bool(self.notes)

    def is_kept(self):
        return not self.is_released(patience=0.03)


@pytest.fixture
def tracked(stream):
    made = []  # Freeing pinned memory waits for the device, so it is left to the end of the test.
    yield lambda: made.append(Tracked()) or made[-1]
    stream.sync()
