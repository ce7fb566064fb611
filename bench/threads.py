"""Launches from several threads, each on a stream of its own."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cuspid.core
from bench.harness import Burst, Report
from bench.launch import Launcher, arguments


def at_once(pool: ThreadPoolExecutor, bursts: list[Burst]) -> Burst:
    """The time from the first thread's start to the last one's end, divided among the threads."""
    start = threading.Barrier(len(bursts))

    def span(burst: Burst, calls: int) -> tuple[float, float]:
        cuspid.core.Device().set_current()
        start.wait()
        elapsed = burst(calls)
        end = time.perf_counter_ns()
        return end - elapsed, end

    def burst(calls: int) -> float:
        starts, ends = zip(*pool.map(span, bursts, [calls] * len(bursts)), strict=True)
        return float(max(ends) - min(starts)) / len(bursts)

    return burst


def run(report: Report) -> None:
    device = cuspid.core.Device()
    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    call = f"launch(stream, config, kernel, {arguments(4)})"
    for count in 1, 8:
        streams = [device.create_stream() for _ in range(count)]
        launchers = [Launcher(cuspid.core, int(stream.handle)) for stream in streams]
        with ThreadPoolExecutor(count) as pool:
            cases = {
                "C": at_once(pool, [each.native_case("c", 4) for each in launchers]),
                "Python": at_once(pool, [each.case(call, 4, a=2.0, n=0) for each in launchers]),
            }
            name = f"launch from {count} threads, {'with' if has_gil else 'without'} the GIL"
            report.compare(name, cases, settle=device.sync, calls=500, bursts=21)
        for each in launchers:
            each.buffer.close()
