"""From source to a NumPy result."""

import numpy as np

import cuspid

saxpy = cuspid.compile("""__global__ void saxpy(float a, const float* x, float* y, int n) {
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) y[i] += a * x[i];
}""").get_kernel("saxpy")
x = cuspid.to_device(np.arange(1000, dtype=np.float32))
y = cuspid.to_device(np.ones(1000, dtype=np.float32))
saxpy(2, x, y, 1000, grid=4, block=256)
result = cuspid.to_host(y)

assert np.array_equal(result, 2 * np.arange(1000) + 1)
print(f"On {cuspid.core.Device().name}, 2x + y = {result[:4]} ... {result[-1]}")
try:
    saxpy(2, x, y, 1000.5, grid=4, block=256)
except TypeError as error:
    print(f"A wrong argument is refused: {error}")
