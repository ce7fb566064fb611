"""Conjugate gradient in a while node: the device decides when to stop, and the host launches once.

The same kernels also run as plain launches, where the host reads the residual back after every step.
"""

import time
from collections.abc import Callable

import numpy as np

import cuspid
from cuspid.core import Device, LaunchConfig, Stream, launch

SOURCE = """
#include <cuda_device_runtime_api.h>

struct State { double rr, p_ap, next_rr, beta, steps; };

// The matrix is tridiagonal: -1, DIAGONAL, -1.
__device__ int index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Every thread of a warp must call it.
__device__ void accumulate(double* total, double term) {
  for (int lane = 16; lane > 0; lane /= 2) term += __shfl_down_sync(~0u, term, lane);
  if (threadIdx.x % 32 == 0) atomicAdd(total, term);
}

__global__ void start(State* s, const double* b, double* x, double* r, double* p) {
  const int i = index();
  x[i] = 0;
  r[i] = p[i] = b[i];
  accumulate(&s->rr, b[i] * b[i]);
}

__global__ void multiply(State* s, const double* p, double* ap, int n) {
  const int i = index();
  ap[i] = DIAGONAL * p[i] - (i > 0 ? p[i - 1] : 0) - (i + 1 < n ? p[i + 1] : 0);
  accumulate(&s->p_ap, p[i] * ap[i]);
}

__global__ void descend(State* s, const double* p, const double* ap, double* x, double* r) {
  const int i = index();
  const double alpha = s->rr / s->p_ap;
  x[i] += alpha * p[i];
  r[i] -= alpha * ap[i];
  accumulate(&s->next_rr, r[i] * r[i]);
}

__global__ void finish_step(State* s, cudaGraphConditionalHandle again, bool is_in_graph) {
  *s = {s->next_rr, 0, 0, s->next_rr / s->rr, s->steps + 1};
  if (is_in_graph) cudaGraphSetConditional(again, s->rr > TOLERANCE && s->steps < MOST_STEPS);
}

__global__ void turn(const State* s, const double* r, double* p) {
  const int i = index();
  p[i] = r[i] + s->beta * p[i];
}
"""
N, DIAGONAL, TOLERANCE, MOST_STEPS = 1024, 2.1, 1e-16, 1000

defines = f"#define DIAGONAL {DIAGONAL}\n#define TOLERANCE {TOLERANCE}\n#define MOST_STEPS {MOST_STEPS}\n"
code = cuspid.compile(defines + SOURCE)
start, multiply, descend, finish_step, turn = map(
    code.get_kernel, ["start", "multiply", "descend", "finish_step", "turn"]
)
each, once = LaunchConfig(grid=N // 128, block=128), LaunchConfig(grid=1, block=1)
stream = Device().create_stream()
rhs = np.random.default_rng(0).standard_normal(N)
b = cuspid.to_device(rhs, stream=stream)
x, r, p, ap = (cuspid.empty(N, np.float64, stream=stream) for _ in range(4))
state = cuspid.empty(5, np.float64, stream=stream)


def queue_start() -> None:
    state.fill(0, stream=stream)
    launch(stream, each, start, state, b, x, r, p)


def queue_step(on: Stream, again: object = None) -> None:
    launch(on, each, multiply, state, p, ap, N)
    launch(on, each, descend, state, p, ap, x, r)
    launch(on, once, finish_step, state, again or 0, again is not None)
    launch(on, each, turn, state, r, p)


def solve_with_launches() -> None:
    queue_start()
    for _ in range(MOST_STEPS):
        queue_step(stream)
        if cuspid.to_host(state, stream=stream)[0] <= TOLERANCE:
            break


builder = stream.create_graph_builder().begin_building()
queue_start()
condition = builder.create_condition(default_value=1)
body = builder.while_loop(condition).begin_building()
queue_step(body.stream, condition)
body.end_building()
graph = builder.end_building().complete()


def timed(name: str, solve: Callable[[], None]) -> float:
    """The best of a few runs, in seconds, after checking the solution."""
    times = []
    for _ in range(3):
        x.fill(0, stream=stream)
        stream.sync()
        began = time.perf_counter()
        solve()
        stream.sync()
        times.append(time.perf_counter() - began)
    padded = np.pad(cuspid.to_host(x, stream=stream), 1)
    assert np.allclose(DIAGONAL * padded[1:-1] - padded[:-2] - padded[2:], rhs, atol=1e-7)
    print(f"{name}: {cuspid.to_host(state, stream=stream)[4]:.0f} steps in {min(times) * 1e3:.2f} ms")
    return min(times)


ratio = timed("plain launches", solve_with_launches) / timed("while node", lambda: graph.launch(stream))
print(f"On {Device().name}, plain launches take {ratio:.2f} times as long")
