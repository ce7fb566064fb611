"""Counts 16-bit values in 256 KiB of bins, which only a cluster's shared memory can hold. Needs a GPU."""

import sys

import numpy as np

import cuspid
from cuspid.core import Device

SOURCE = """
#include <cooperative_groups.h>

__global__ void histogram(const unsigned short* values, int count, int* totals, int bins_per_block) {
  extern __shared__ int bins[];
  const auto cluster = cooperative_groups::this_cluster();
  for (int bin = threadIdx.x; bin < bins_per_block; bin += blockDim.x) bins[bin] = 0;
  cluster.sync();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    atomicAdd(cluster.map_shared_rank(bins, values[i] / bins_per_block) + values[i] % bins_per_block, 1);
  cluster.sync();
  for (int bin = threadIdx.x; bin < bins_per_block; bin += blockDim.x)
    atomicAdd(totals + cluster.block_rank() * bins_per_block + bin, bins[bin]);
}
"""

if Device().compute_capability < (9, 0):
    print("skipped: clusters need compute capability 9.0")
    sys.exit()

values = np.random.default_rng(0).integers(0, 2**16, 1_000_000, np.uint16)
on_device, totals = cuspid.to_device(values), cuspid.zeros(2**16, np.int32)
histogram = cuspid.compile(SOURCE).get_kernel("histogram")
histogram(on_device, values.size, totals, 2**14, grid=8, cluster=4, block=512, shmem_size=4 * 2**14)
np.testing.assert_array_equal(cuspid.to_host(totals), np.bincount(values, minlength=2**16))
print("counted", values.size, "values")
