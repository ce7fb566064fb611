"""Threads that share arrays and streams while others close them get right results or a clear error.

`make sanitize-python` runs this in a free-threaded Python under ThreadSanitizer.
"""

import itertools
import random
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cuspid
from support import core, output_of

pytestmark = pytest.mark.cuspid_only

THREADS = 8
SOURCE = """
struct Shift { int by; };
extern "C" __global__ void shift(const int* from, int* to, Shift shift) {
  to[threadIdx.x] = from[threadIdx.x] + shift.by;
}
"""
VALUES = np.arange(32, dtype="i4")


def in_threads(work):
    start = threading.Barrier(THREADS)

    def run(number):
        start.wait()
        return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


@pytest.fixture(autouse=True)
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def by_call(kernel, source, out, by, stream):
    kernel(source, out, (by,), grid=1, block=32, stream=stream)


def by_launch(kernel, source, out, by, stream):
    core.launch(stream, core.LaunchConfig(grid=1, block=32), kernel, source[:], out, {"by": by})


def by_copy(kernel, source, out, by, stream):
    out.copy_from(source, stream=stream)
    by_call(kernel, out, out, by, stream)


def by_view(kernel, source, out, by, stream):
    by_call(kernel, core.utils.StridedMemoryView.from_dlpack(source, stream), out, by, stream)


def by_batch(kernel, source, out, by, stream):
    with cuspid.batched(stream):
        for step in range(4):
            by_call(kernel, source if step == 0 else out, out, by if step == 3 else 0, stream)


def by_graph(kernel, source, out, by, stream):
    definition = core.graph.GraphDefinition()
    definition.launch(core.LaunchConfig(grid=1, block=32), kernel, source, out, (by,))
    definition.instantiate().launch(stream)


def test_threads_share_what_others_close(device):
    kernel = cuspid.compile(SOURCE).get_kernel("shift")
    makers = {"array": lambda: cuspid.to_device(VALUES), "stream": device.create_stream}
    shared = {(kind, slot): make() for kind, make in makers.items() for slot in range(2)}
    # ThreadSanitizer cannot see how Python hands an object to the thread that destroys it.
    kept, numbers = list(shared.values()), itertools.count()

    def work(number):
        choices, right = random.Random(number), 0
        for _ in range(150):
            if choices.random() < 0.1:
                kind, slot = choices.choice(list(makers)), choices.randrange(2)
                shared[kind, slot].close()
                shared[kind, slot] = made = makers[kind]()
                kept.append(made)
                continue
            way = choices.choice([by_call, by_launch, by_copy, by_view, by_batch, by_graph])
            source, stream = (shared[kind, choices.randrange(2)] for kind in makers)
            out, by = cuspid.empty(32, "i4"), next(numbers)
            try:
                way(kernel, source, out, by, stream)
            except RuntimeError as error:
                assert "has been closed" in str(error)
            else:
                assert (cuspid.to_host(out) == VALUES + by).all()
                right += 1
        return right

    assert min(in_threads(work)) > 0


def test_threads_make_the_first_use_of_everything_at_once(device):
    script = f"""
        import runpy
        globals().update(runpy.run_path({__file__!r}))

        def work(number):
            from cuspid.bindings import driver
            from cuspid.core import graph, texture, utils

            stream, out = cuspid.Device().create_stream(), cuspid.empty(32, "i4")
            kernel = cuspid.compile(SOURCE).get_kernel("shift")
            by_graph(kernel, cuspid.to_device(VALUES), out, number, stream)
            status, = driver.cuStreamSynchronize(stream.handle)
            return out[0].item(), status, type(stream.handle), type(driver.CUlaunchConfig())

        results = in_threads(work)
        print([result[0] for result in results], len({{tuple(map(id, result[1:])) for result in results}}))
    """
    assert output_of(script) == f"{list(range(THREADS))} 1"


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded Python")
def test_the_gil_stays_off():
    script = """
        import sys, cuspid.core, cuspid.bindings.driver, cuspid.bindings.cydriver, cuspid.pathfinder
        print(sys._is_gil_enabled())
    """
    assert output_of(script) == "False"
