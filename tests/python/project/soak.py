"""Threads that compile, allocate, launch, capture and close: `python soak.py SECONDS THREADS`."""

import ctypes
import gc
import itertools
import json
import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import cuspid
from cuspid.core import Device, Program

SOURCE = "__global__ void add(int* x, int value) { x[blockIdx.x * blockDim.x + threadIdx.x] += value + %d; }"
ROUNDS = 6
cycles = itertools.count()
shared = {}


def compile_and_share(offset):
    shared["kernel"] = Program(SOURCE % offset, "c++").compile("cubin").get_kernel("add"), offset


def cycle(generator, compile_share):
    if generator.random() < compile_share:
        compile_and_share(generator.randrange(1000))
    kernel, offset = shared["kernel"]
    stream = Device().create_stream()
    blocks, value, launches = generator.randint(1, 16), generator.randrange(1000), generator.randint(1, 4)
    array = cuspid.zeros(blocks * 32, np.int32, stream=stream)
    if generator.random() < 0.3:
        builder = Device().create_graph_builder().begin_building()
        kernel(array, value, grid=blocks, block=32, stream=builder)
        graph = builder.end_building().complete()
        builder.close()
        for _ in range(launches):
            graph.launch(stream)
        graph.close()
    else:
        for _ in range(launches):
            kernel(array, value, grid=blocks, block=32, stream=stream)
    stream.record().close()
    assert (cuspid.to_host(array, stream=stream) == launches * (value + offset)).all()
    if generator.random() < 0.5:
        array.close()
        stream.close()
    next(cycles)


def work(seed, end):
    generator = random.Random(seed)
    while time.monotonic() < end:
        cycle(generator, compile_share=0.002)


def memory():
    gc.collect()
    Device().sync()
    ctypes.CDLL(None).malloc_trim(0)  # Each thread's arena would keep what NVRTC has freed.
    return {
        "host": int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE"),
        "pool": Device().memory_resource.attributes.used_mem_current,
        "device": Device().memory_info.total - Device().memory_info.free,
    }


seconds, threads = float(sys.argv[1]), int(sys.argv[2])
compile_and_share(0)
samples = []
with ThreadPoolExecutor(threads) as pool:
    for first_seed in range(0, ROUNDS * threads, threads):
        ends = [time.monotonic() + seconds / ROUNDS] * threads
        list(pool.map(work, range(first_seed, first_seed + threads), ends))
        samples.append(memory())
print(json.dumps({"cycles": next(cycles), "memory": samples}))
