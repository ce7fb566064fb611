"""Compiling again: the same source, an edited one, and one with standard headers or many folders."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import cuspid
from bench.harness import ON_CPU_DEVICE, Burst, Report, Target, peer, statement
from cuspid.core.utils import FileStreamProgramCache

SMALL = 'extern "C" __global__ void scale(float* x) { x[threadIdx.x] *= %d; }'
CUB = """
#include <cub/block/block_reduce.cuh>
extern "C" __global__ void sum(const float* x, float* total) {
  using Reduce = cub::BlockReduce<float, 128>;
  __shared__ typename Reduce::TempStorage storage;
  const float result = Reduce(storage).Sum(x[threadIdx.x]);
  if (threadIdx.x == 0) *total = result * %d;
}
"""
TIMED_COMPILE = """
import sys, time
from cuspid import compile
start = time.perf_counter_ns()
compile(sys.argv[1], arch="sm_90", cache=bool(sys.argv[2]))
print(time.perf_counter_ns() - start)
"""
C_HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ["assert", "float", "limits", "math", "stdint", "stdio"]
)
numbers = itertools.count(time.time_ns() // 1000 % 2**30)  # No cache has seen these.


def same_source(report: Report) -> None:
    cupy = peer("cupy")
    ours = "compile(source).get_kernel('scale')(x, grid=1, block=32)"
    for name, source in [("", SMALL % 1), (", with <stdint.h>", "#include <stdint.h>\n" + SMALL % 1)]:
        cases = {"cuspid": statement(ours, compile=cuspid.compile, source=source, x=cuspid.zeros(32, "f"))}
        if cupy:
            names = {"cupy": cupy, "source": SMALL % 1, "x": cupy.zeros(32, "f")}
            cases["CuPy"] = statement("cupy.RawKernel(source, 'scale')((1,), (32,), (x,))", **names)
        targets = [] if name else [Target("cuspid", 1.0, "CuPy")]
        report.compare(f"compile again and launch{name}", cases, *targets, settle=cuspid.core.Device().sync)


def milliseconds(compile_one: Callable[[str], object], count: int) -> float:
    times = []
    for _ in range(count):
        start = time.perf_counter()
        compile_one(CUB % next(numbers))
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def edited_source(report: Report) -> None:
    def ours(source: str) -> object:
        return cuspid.compile(source, arch="sm_90")

    ours(CUB % next(numbers))
    values = {"second": milliseconds(ours, 1), "edit": milliseconds(ours, 5)}
    if cupy := peer("cupy"):
        values["CuPy"] = milliseconds(lambda source: cupy.RawKernel(source, "sum").compile(), 3)
    report.record("compile a CUB kernel after an edit", values, Target("edit", 0.2, "CuPy"), unit="ms")


def first_compile(report: Report) -> None:
    """Each is in a new process with an empty cache."""

    def case(cache: bool) -> Burst:
        def burst(_calls: int) -> float:
            command = [sys.executable, "-c", TIMED_COMPILE, CUB % next(numbers), "1" * cache]
            with tempfile.TemporaryDirectory() as folder:
                return float(subprocess.check_output(command, env=os.environ | {"CUSPID_CACHE_DIR": folder}))

        return burst

    cases = {"no cache": case(False), "first": case(True)}
    report.compare(
        "first compile of a CUB kernel", cases, Target("first", 1.05, "no cache"), calls=1, bursts=5
    )


def standard_headers(report: Report) -> None:
    call = "compile(start + small % next(numbers), arch='sm_90', no_cache=True)"
    names = {"compile": cuspid.compile, "small": SMALL, "numbers": numbers}
    cases = {
        "none": statement(call, start="", **names),
        "six headers": statement(call, start=C_HEADERS, **names),
    }
    report.compare(
        "compile with the C library", cases, Target("six headers", 1.1, "none"), calls=1, bursts=41
    )


def hit_by_include_folders(report: Report, root: Path) -> None:
    cases = {}
    for count in (2, 4) if report.quick else (40, 400):
        folders = [root / f"{count}-{number}" for number in range(count)]
        for folder in folders:
            folder.mkdir()
            (folder / f"{folder.name}.h").write_text(f"// {folder.name}\n")
        names = {"source": "".join(f"#include <{folder.name}.h>\n" for folder in folders), "folders": folders}
        call = "compile(source, arch='sm_80', include_path=folders, cache=cache)"
        cases[f"{count} folders"] = statement(
            call, compile=cuspid.compile, cache=FileStreamProgramCache(root / "hits"), **names
        )
    few, many = cases
    report.compare("cache hit, a header in each folder", cases, Target(many, 12, few), calls=2, bursts=15)


def run(report: Report) -> None:
    with (
        tempfile.TemporaryDirectory() as root,
        mock.patch.dict(os.environ, CUSPID_CACHE_DIR=root, CUPY_CACHE_DIR=root),
    ):
        same_source(report)
        hit_by_include_folders(report, Path(root))
        if not ON_CPU_DEVICE:
            standard_headers(report)
            if not report.quick:
                first_compile(report)
                edited_source(report)
