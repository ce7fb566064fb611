"""An image that a release stored must run in every later one."""

import lzma
import platform
from pathlib import Path

import numpy as np
import pytest

from support import core, download, upload

pytestmark = pytest.mark.cpu_device

# The source of the files format_*.xz, which must never be made again.
SOURCE = """
__device__ int offset = 100;
extern "C" __global__ void mirror(int* x, float scale) {
  extern __shared__ int values[];
  values[threadIdx.x] = x[blockIdx.x * blockDim.x + threadIdx.x];
  const int odd = __syncthreads_count(threadIdx.x % 2);
  const int mirrored = __shfl_xor_sync(~0U, values[blockDim.x - 1 - threadIdx.x], 1);
  x[blockIdx.x * blockDim.x + threadIdx.x] = scale * mirrored + offset + odd + gridDim.x;
}
"""


@pytest.mark.parametrize("version", [1, 2])
def test_an_image_of_an_earlier_format_runs(stream, version):
    stored = Path(__file__).with_name(f"format_{version}.{platform.machine()}.xz")
    if not stored.exists():
        pytest.skip("needs x86-64")
    kernel = core.ObjectCode.from_cubin(lzma.decompress(stored.read_bytes())).get_kernel("mirror")
    values = np.arange(128, dtype=np.int32)
    x = upload(values, stream)
    core.launch(stream, core.LaunchConfig(grid=2, block=64, shmem_size=256), kernel, x, np.float32(2))
    assert download(x, stream, np.int32).tolist() == (2 * (values ^ 62) + 134).tolist()
