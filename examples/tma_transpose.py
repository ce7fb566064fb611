"""Transposes a matrix in tiles that the tensor memory accelerator loads and stores. Needs a GPU."""

import sys

import numpy as np

import cuspid
from cuspid.core import Device, TensorMapDescriptor

SOURCE = r"""
struct alignas(64) TensorMap { char bytes[128]; };  // As CUtensorMap of cuda.h.

__device__ unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__global__ void transpose(const __grid_constant__ TensorMap in, const __grid_constant__ TensorMap out) {
  __shared__ alignas(128) float tile[32][32], flipped[32][32];
  __shared__ unsigned long long loaded;
  const int column = 32 * blockIdx.x, row = 32 * blockIdx.y;
  const bool leads = threadIdx.x == 0 && threadIdx.y == 0;
  if (leads) {
    asm volatile(
        "mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
        "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 4096;"
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[%1], [%2, {%3, %4}], [%0];"
        "{ .reg .pred done; wait: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra wait; }"
        :: "r"(shared_address(&loaded)), "r"(shared_address(tile)), "l"(&in), "r"(column), "r"(row)
        : "memory");
  }
  __syncthreads();
  flipped[threadIdx.x][threadIdx.y] = tile[threadIdx.y][threadIdx.x];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (leads) {
    asm volatile(
        "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
        :: "l"(&out), "r"(row), "r"(column), "r"(shared_address(flipped)) : "memory");
  }
}
"""

if Device().compute_capability < (9, 0):
    print("skipped: tensor maps need compute capability 9.0")
    sys.exit()

# The extents are no multiples of 32: the hardware clips the tiles at the edges.
matrix = np.random.default_rng(0).random((100, 72), np.float32)
source, result = cuspid.to_device(matrix), cuspid.empty((72, 100), np.float32)
maps = [TensorMapDescriptor.from_tiled(array, (32, 32)) for array in (source, result)]
cuspid.compile(SOURCE).get_kernel("transpose")(*maps, grid=(3, 4), block=(32, 32))
np.testing.assert_array_equal(cuspid.to_host(result), matrix.T)
print("transposed", matrix.shape)
