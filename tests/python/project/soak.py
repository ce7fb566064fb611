"""Threads that compile, allocate, launch, capture and close. Prints the memory in use after each round."""

import argparse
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

sys.path.append(str(Path(__file__).parents[3]))
from bench.harness import heap_bytes

SOURCE = "__global__ void add(int* x, int value) { x[blockIdx.x * blockDim.x + threadIdx.x] += value + %d; }"
ROUNDS = 6

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("seconds", type=float)
parser.add_argument("threads", type=int)
parser.add_argument(
    "--without",
    choices=["compiles", "captures", "new-streams"],
    action="append",
    default=[],
    help="leave a part out, to find which one holds memory",
)
options = parser.parse_args()
cycles = itertools.count()
shared = {}


def compile_and_share(offset):
    shared["kernel"] = Program(SOURCE % offset, "c++").compile("cubin").get_kernel("add"), offset


def cycle(generator, own_stream):
    if generator.random() < 0.002 and "compiles" not in options.without:
        compile_and_share(generator.randrange(1000))
    kernel, offset = shared["kernel"]
    stream = own_stream if "new-streams" in options.without else Device().create_stream()
    blocks, value, launches = generator.randint(1, 16), generator.randrange(1000), generator.randint(1, 4)
    array = cuspid.zeros(blocks * 32, np.int32, stream=stream)
    if generator.random() < 0.3 and "captures" not in options.without:
        builder = (stream if stream is own_stream else Device()).create_graph_builder().begin_building()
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
        if stream is not own_stream:
            stream.close()
    next(cycles)


def work(seed, end):
    generator, own_stream = random.Random(seed), Device().create_stream()
    while time.monotonic() < end:
        cycle(generator, own_stream)


def memory():
    gc.collect()
    Device().sync()
    deadline = time.monotonic() + 5  # A thread of the library releases what graphs have used.
    while Device().memory_resource.attributes.used_mem_current != 0 and time.monotonic() < deadline:
        time.sleep(0.01)
        Device().sync()
    ctypes.CDLL(None).malloc_trim(0)  # Each thread's arena would keep what NVRTC has freed.
    return {
        "host": int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE"),
        "heap": heap_bytes(),
        "pool": Device().memory_resource.attributes.used_mem_current,
        "device": Device().memory_info.total - Device().memory_info.free,
    }


seconds, threads = options.seconds, options.threads
compile_and_share(0)
samples = []
with ThreadPoolExecutor(threads) as pool:
    for first_seed in range(0, ROUNDS * threads, threads):
        ends = [time.monotonic() + seconds / ROUNDS] * threads
        list(pool.map(work, range(first_seed, first_seed + threads), ends))
        samples.append(memory())
print(json.dumps({"cycles": next(cycles), "memory": samples}))
