"""Heat diffusion on a ring of ranks, one device each: `mpiexec -n 2 python mpi_stencil.py`."""

import numpy as np
from mpi4py import MPI

import cuspid

ROWS, COLUMNS, STEPS = 32, 64, 20  # The rows of each rank lie between two halo rows.
SOURCE = """
__global__ void diffuse(const float* old, float* next, int columns) {
  const int column = threadIdx.x, at = (blockIdx.x + 1) * columns + column;
  const int left = at - column + (column + columns - 1) % columns;
  const int right = at - column + (column + 1) % columns;
  next[at] = (old[at] + old[at - columns] + old[at + columns] + old[left] + old[right]) / 5;
}"""

world = MPI.COMM_WORLD
devices = cuspid.core.Device.get_all_devices()
devices[world.Split_type(MPI.COMM_TYPE_SHARED).rank % len(devices)].set_current()
stream = cuspid.core.Device().create_stream()

# One rank compiles, and the others get the code by pickle.
diffuse = world.bcast(cuspid.compile(SOURCE) if world.rank == 0 else None).get_kernel("diffuse")

field = np.random.default_rng(0).random((world.size * ROWS, COLUMNS), np.float32)
own_rows = field[world.rank * ROWS :][:ROWS]
old, new = (cuspid.to_device(np.pad(own_rows, ((1, 1), (0, 0))), stream=stream) for _ in range(2))
above, below = (world.rank - 1) % world.size, (world.rank + 1) % world.size

for _ in range(STEPS):
    for edge, to, halo, source in ((1, above, ROWS + 1, below), (ROWS, below, 0, above)):
        row = cuspid.to_host(old[edge], stream=stream)  # Through the host, so that any MPI serves.
        world.Sendrecv_replace(row, dest=to, source=source)
        old[halo].copy_from(row, stream=stream)
    diffuse(old, new, COLUMNS, grid=ROWS, block=COLUMNS, stream=stream)
    old, new = new, old

parts = world.gather(cuspid.to_host(old, stream=stream)[1:-1])
if parts:
    for _ in range(STEPS):
        field = (field + sum(np.roll(field, shift, axis) for shift in (1, -1) for axis in (0, 1))) / 5
    np.testing.assert_allclose(np.concatenate(parts), field, rtol=1e-5)
    print(f"{world.size} ranks agree with NumPy")
