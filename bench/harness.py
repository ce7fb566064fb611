"""Times the ways of making one call against each other, and collects the results.

A benchmark is a module of this folder with a function `run(report)`. Only ratios within one run mean
anything: absolute times differ by half between hosts.
"""

import ctypes
import gc
import importlib
import os
import random
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import cuspid

# Makes a call the given number of times and returns the nanoseconds that took.
Burst = Callable[[int], float]

ON_CPU_DEVICE = os.environ.get("CUSPID_DEVICE") == "cpu"


def peer(module: str) -> ModuleType | None:
    """A package to compare with, such as "cuda.core", if it is installed and there is a GPU for it."""
    if ON_CPU_DEVICE:
        return None
    try:
        return importlib.import_module(module)
    except ImportError:
        return None


def statement(code: str, **names: Any) -> Burst:
    """A line of Python, with `names` as local variables. The loop around it is counted as its cost."""
    source = f"""
def burst(_calls, _clock, {", ".join(names)}):
    _start = _clock()
    for _ in _calls:
        {code}
    return _clock() - _start
"""
    scope: dict[str, Any] = {}
    exec(source, scope)
    return lambda calls: scope["burst"]([None] * calls, time.perf_counter_ns, **names)


def native(name: str, *operands: Any, releases_gil: bool = False) -> Burst:
    """A case of bench/native. It gets `operands`, which are handles or ints, as an array of integers.

    With `releases_gil` it does so around each call, which is the least a blocking call costs from Python.
    """
    load = ctypes.PyDLL if releases_gil else ctypes.CDLL
    function = load(str(Path(cuspid.__file__).with_name("lib") / "libcuspid_bench.so"))[name]
    switches = ctypes.pythonapi.PyEval_SaveThread, ctypes.pythonapi.PyEval_RestoreThread
    gil = (ctypes.c_void_p * 2)(*(ctypes.cast(switch, ctypes.c_void_p) for switch in switches))
    function.restype = ctypes.c_double
    values = (ctypes.c_uint64 * len(operands))(*map(int, operands))

    def burst(calls: int) -> float:
        elapsed: float = function(calls, values, gil if releases_gil else None)
        if elapsed < 0:
            raise RuntimeError(f"the native case {name} failed")
        return elapsed

    return burst


class _HeapInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_uint * 10)]


def heap_bytes() -> int:
    """What malloc has handed out, from its arenas and by mmap, each below 4 GiB."""
    mallinfo = ctypes.CDLL(None).mallinfo  # mallinfo2 needs glibc 2.33.
    mallinfo.restype = _HeapInfo
    counts = mallinfo().counts
    return int(counts[7] + counts[4])


@dataclass(frozen=True)
class Target:
    """`case` costs at most `limit` times `base`. With `above`, that case's cost is first taken off both."""

    case: str
    limit: float
    base: str = "C"
    above: str | None = None

    def ratio(self, values: Mapping[str, float]) -> float | None:
        if any(name not in values for name in (self.case, self.base, self.above or self.base)):
            return None
        floor = values[self.above] if self.above else 0
        return (values[self.case] - floor) / (values[self.base] - floor)

    def __str__(self) -> str:
        return f"{self.case} / {self.base}" + (f", both above {self.above}" if self.above else "")


def faster(case: str, times: float, than: str) -> Target:
    return Target(case, 1 / times, than)


@dataclass
class Row:
    name: str
    unit: str
    values: dict[str, float]
    targets: list[dict[str, Any]]

    def __str__(self) -> str:
        values = ", ".join(
            f"{case} {value:.0f}" if value >= 100 else f"{case} {value:.3g}"
            for case, value in self.values.items()
        )
        targets = "; ".join(
            f"{t['ratio_of']} = {t['ratio']:.3g} (≤ {t['limit']:.3g}{'' if t['met'] else ', **missed**'})"
            for t in self.targets
        )
        return f"| {self.name} | {values} {self.unit} | {targets} |"


@dataclass
class Report:
    quick: bool = False  # Only show that the benchmarks run; they should then use small sizes too.
    rows: list[Row] = field(default_factory=list)

    def compare(
        self,
        name: str,
        cases: Mapping[str, Burst | None],
        *targets: Target,
        settle: Callable[[], object] = lambda: None,
        calls: int = 200,
        bursts: int = 101,
    ) -> dict[str, float]:
        """Record each case's median ns per call, over interleaved bursts. A case of None is left out.

        `settle` runs untimed after every burst; pass a stream's `sync`, so that its queue never fills.
        """
        if self.quick:
            calls, bursts = min(calls, 2), 1
        order = [(case, burst) for case, burst in cases.items() if burst is not None]
        samples: dict[str, list[float]] = {case: [] for case, _ in order}
        shuffle = random.Random(0).shuffle
        gc.disable()
        try:
            for _ in range(1 + bursts):
                for case, burst in order:
                    samples[case].append(burst(calls) / calls)
                    settle()
                shuffle(order)  # A case's cost depends a little on the one before it.
        finally:
            gc.enable()
        medians = {case: statistics.median(times[1:]) for case, times in samples.items()}  # [0] warmed up.
        self.record(name, medians, *targets, unit="ns")
        return medians

    def record(self, name: str, values: Mapping[str, float], *targets: Target, unit: str) -> None:
        """Add figures that a benchmark measured in its own way."""
        checked = [
            {"ratio_of": str(target), "ratio": ratio, "limit": target.limit, "met": ratio <= target.limit}
            for target in targets
            if (ratio := target.ratio(values)) is not None
        ]
        self.rows.append(Row(name, unit, dict(values), checked))
        print(self.rows[-1], flush=True)
