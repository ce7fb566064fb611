"""The small calls around a launch, the import, and memory over many cycles."""

import os
import statistics
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import cuspid.core
from bench.harness import Report, Target, faster, native, peer, statement


def objects(core: ModuleType) -> dict[str, Any]:
    device = core.Device()
    device.set_current()
    stream = device.create_stream()
    names = {
        "Device": core.Device,
        "LaunchConfig": core.LaunchConfig,
        "device": device,
        "stream": stream,
        "source": device.allocate(1024, stream=stream),
        "buffer": device.allocate(1024, stream=stream),
        "event": stream.record(),
    }
    stream.sync()
    return names


def compare_calls(report: Report) -> None:
    ours = objects(cuspid.core)
    theirs = (core := peer("cuda.core")) and objects(core)

    def compare(name: str, code: str, target: Target, c_case: str = "", *operands: str) -> None:
        handles = [ours[operand].handle for operand in ("stream", *operands)]
        cases = {
            "C": native(c_case, *handles) if c_case else None,
            "C with the GIL": native(c_case, *handles, releases_gil=True) if c_case else None,
            "Python": statement(code, **ours),
            "cuda.core": statement(code, **theirs) if theirs else None,
        }
        report.compare(name, cases, target, settle=ours["device"].sync)

    half, most = (Target("Python", share, "cuda.core", above="C") for share in (0.5, 0.8))
    compare(
        "copy 1 KiB", "buffer.copy_from(source, stream=stream)", half, "c_buffer_copy", "buffer", "source"
    )
    compare("fill 1 KiB", "buffer.fill(0, stream=stream)", half, "c_buffer_fill", "buffer")
    compare("sync an idle stream", "stream.sync()", most, "c_idle_sync")
    compare("record an event", "stream.record(event)", most, "c_record", "event")
    compare("`event.is_done`", "event.is_done", most, "c_is_done", "event")
    cycle = "device.allocate(1024, stream=stream).close()"
    compare("allocate and close 1 KiB", cycle, Target("Python", 1.7), "c_buffer_cycle")
    compare(
        "create and close an event", "device.create_event().close()", Target("Python", 2.5), "c_event_cycle"
    )
    for code in ("Device()", "LaunchConfig(grid=1, block=32)", "int(stream.handle)"):
        compare(f"`{code}`", code, faster("Python", 3, than="cuda.core"))


def compare_imports(report: Report) -> None:
    def milliseconds(module: str) -> float:
        script = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
        return 1000 * float(subprocess.check_output([sys.executable, "-c", script]))

    modules = {"Python": "cuspid.core"} | ({"cuda.core": "cuda.core"} if peer("cuda.core") else {})
    rounds = [
        {case: milliseconds(name) for case, name in modules.items()} for _ in range(1 if report.quick else 7)
    ]
    medians = {case: statistics.median(times[case] for times in rounds) for case in modules}
    report.record("import `core`", medians, faster("Python", 10, than="cuda.core"), unit="ms")


def watch_resident_memory(report: Report) -> None:
    device = cuspid.core.Device()
    stream = device.create_stream()
    kernel = cuspid.compile('extern "C" __global__ void take(float* x) {}').get_kernel("take")

    def mebibytes_after(cycles: int) -> float:
        for _ in range(cycles // 100):
            for _ in range(100):
                buffer = device.allocate(1024, stream=stream)
                cuspid.core.launch(stream, cuspid.core.LaunchConfig(grid=1, block=1), kernel, buffer)
                stream.record().close()
                buffer.close()
            stream.sync()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20

    cycles = 200 if report.quick else 1_000_000
    values = {"before": mebibytes_after(cycles // 20), "after": mebibytes_after(cycles)}
    name = f"resident memory, {cycles:,} create, launch and close cycles"
    report.record(name, values, Target("after", 1.01, "before"), unit="MiB")


def run(report: Report) -> None:
    compare_calls(report)
    compare_imports(report)
    watch_resident_memory(report)
