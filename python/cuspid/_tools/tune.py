"""The search for a kernel's fastest variant."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from cuspid import _core
from cuspid._compile import compile
from cuspid._core import Kernel, Stream
from cuspid._errors import CUDAError
from cuspid._tools.kernels import Extents, digest_of
from cuspid._tools.measure import measure
from cuspid._tools.outputs import Outputs, is_array, leaves_of
from cuspid._tools.variants import Choices, Tuned, Variant, list_variants, table_of
from cuspid.core.utils._caches import ProgramCacheResource, save_compiled, store_of

_FIGURES = ("time", "registers", "spills", "occupancy", "problem")


def _summary(error: Exception) -> str:
    """A compiler's first error, or else the first line."""
    lines = str(error).splitlines() or [type(error).__name__]
    return next((line for line in lines[1:] if "error" in line), lines[0]).strip()


def _describe(arguments: Sequence[Any]) -> list[Any]:
    """What a variant's speed and rightness are likely to depend on."""
    return [
        [str(getattr(leaf, name, None)) for name in ("shape", "dtype", "strides")]
        if is_array(leaf)
        else int(leaf)
        for leaf in leaves_of(tuple(arguments))
        if is_array(leaf) or isinstance(leaf, int | np.integer)
    ]


class _Search:
    def __init__(
        self, source: Any, options: dict[str, Any], variants: list[Variant], stream: Stream, is_verbose: bool
    ) -> None:
        self.source, self.options, self.variants = source, options, variants
        self.stream, self.is_verbose = stream, is_verbose

    def show_progress(self, action: str, done: int, total: int) -> None:
        if self.is_verbose and (sys.stderr.isatty() or done * 4 // total != (done - 1) * 4 // total):
            end = "\r" if sys.stderr.isatty() and done < total else "\n"
            print(f"cuspid.tune: {action} {done} of {total}", end=end, file=sys.stderr, flush=True)

    def build(self, variant: Variant) -> Kernel:
        given = self.options.get("define_macro") or []
        macros = [*(given if isinstance(given, list) else [given]), *variant.macros]
        options: dict[str, Any] = self.options | {"define_macro": macros or None}
        code = compile(self.source, name_expressions=[variant.name], **options)
        return code.get_kernel(variant.name)

    def build_all(self) -> list[tuple[Variant, Kernel]]:
        pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        try:
            distinct = {(variant.name, variant.macros): variant for variant in self.variants}
            jobs = {key: pool.submit(self.build, variant) for key, variant in distinct.items()}
            for done, job in enumerate(jobs.values(), 1):
                job.exception()
                self.show_progress("compiled", done, len(jobs))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        built = []
        for variant in self.variants:
            try:
                built.append((variant, jobs[variant.name, variant.macros].result()))
            except CUDAError as error:
                variant.problem = f"does not compile: {_summary(error)}"
        return built

    def note_resources(self, variant: Variant, kernel: Kernel) -> None:
        attributes = kernel.attributes[self.stream.device]
        variant.registers, variant.spills = attributes.num_regs, attributes.local_size_bytes

    def note_occupancy(self, variant: Variant, kernel: Kernel) -> None:
        threads = int(prod(np.atleast_1d(variant.shape["block"])))
        blocks = kernel.occupancy.max_active_blocks_per_multiprocessor(
            threads, variant.shape.get("shmem_size", 0)
        )
        warps = self.stream.device.properties.max_threads_per_multiprocessor // 32
        variant.occupancy = blocks * -(-threads // 32) / warps

    @contextlib.contextmanager
    def blaming(self, variant: Variant) -> Iterator[None]:
        try:
            yield
        except CUDAError as error:
            error.args = (f"{error}; cuspid.tune was running {variant}, which `where` can leave out",)
            raise

    def try_variant(
        self, variant: Variant, kernel: Kernel, arguments: Sequence[Any], outputs: Outputs, cold: bool
    ) -> None:
        def launch() -> None:
            kernel(*arguments, **variant.shape, stream=self.stream)

        self.note_resources(variant, kernel)
        outputs.restore()
        try:
            launch()
        except (CUDAError, TypeError, ValueError, OverflowError) as error:
            self.stream.sync()  # It raises if that was a fault, after which nothing can run.
            variant.problem = f"does not launch: {_summary(error)}"
            return
        self.note_occupancy(variant, kernel)
        if mismatch := outputs.check():
            variant.problem = f"is wrong: {mismatch}"
        else:
            variant.time = measure(launch, stream=self.stream, cold=cold, prepare=outputs.restore).median

    def run(
        self, arguments: Sequence[Any], reference: Any, tolerance: Any, cold: bool
    ) -> tuple[Variant, Kernel]:
        built = self.build_all()
        if built:
            outputs = Outputs(built[0][1], arguments, reference, tolerance, self.stream)
            try:
                for done, (variant, kernel) in enumerate(built, 1):
                    with self.blaming(variant):
                        self.try_variant(variant, kernel, arguments, outputs, cold)
                    self.show_progress("tried", done, len(built))
            finally:
                with contextlib.suppress(CUDAError):  # A fault is being raised already.
                    outputs.restore()
            self.stream.sync()
        if not (timed := [pair for pair in built if pair[0].time is not None]):
            raise RuntimeError(f"no variant works:\n{table_of(self.variants)}")
        if self.is_verbose:
            print(table_of(self.variants), file=sys.stderr)
        return min(timed, key=lambda pair: pair[0].time or 0.0)

    def record(self, winner: Variant, kernel: Kernel) -> bytes:
        figures = [[getattr(variant, name) for name in _FIGURES] for variant in self.variants]
        return json.dumps(
            {"winner": self.variants.index(winner), "code": digest_of(kernel), "figures": figures}
        ).encode()

    def recall(self, record: bytes) -> tuple[Variant, Kernel] | None:
        """Nothing if the winner is no longer the same code, as after an edit to a header."""
        stored = json.loads(record)
        winner = self.variants[stored["winner"]]
        try:
            kernel = self.build(winner)
        except CUDAError:
            return None
        if digest_of(kernel) != stored["code"]:
            return None
        for variant, figures in zip(self.variants, stored["figures"], strict=True):
            vars(variant).update(zip(_FIGURES, figures, strict=True))
        return winner, kernel

    def is_right(
        self, variant: Variant, kernel: Kernel, arguments: Sequence[Any], reference: Any, tolerance: Any
    ) -> bool:
        outputs = Outputs(kernel, arguments, reference, tolerance, self.stream)
        with self.blaming(variant):
            kernel(*arguments, **variant.shape, stream=self.stream)
            mismatch = outputs.check()
        outputs.restore()
        return mismatch is None


def tune(
    source: str | os.PathLike[str],
    name: str,
    arguments: Sequence[Any],
    *,
    grid: Extents | Callable[..., Extents],
    block: Extents | Callable[..., Extents],
    cluster: Extents | Callable[..., Extents | None] | None = None,
    shmem_size: int | Callable[..., int] | None = None,
    templates: Choices | None = None,
    macros: Choices | None = None,
    shapes: Choices | None = None,
    where: Callable[..., object] | None = None,
    reference: Any = None,
    rtol: float | None = None,
    atol: float | None = None,
    key: object = None,
    cold: bool = True,
    stream: Stream | None = None,
    verbose: bool = True,
    cache: bool | ProgramCacheResource = True,
    **options: Any,
) -> Tuned:
    """Find the fastest variant of a kernel that gives the right result. The arguments end as they began.

    `templates`, `macros` and `shapes` map the names of settings to their choices: template arguments in
    order, macros, and settings that only the launch depends on. `grid`, `block`, `cluster`, `shmem_size` and
    `where` may be functions, whose parameters name the settings that they need.

    `reference` is what the array that the kernel writes should hold, or a tuple if there are several; by
    default it is the result of the first variant that runs. The winner is remembered under `key`, by default
    the arguments' shapes, types and integers. `options` go to `cuspid.compile`.
    """
    rules: Mapping[str, Any] = {"grid": grid, "block": block, "cluster": cluster, "shmem_size": shmem_size}
    variants = list_variants(name, templates or {}, macros or {}, shapes or {}, rules, where)
    stream = stream or _core.Device().default_stream
    device = stream.device
    options.setdefault("arch", f"sm_{device.arch}")
    search = _Search(source, options | {"cache": cache}, variants, stream, verbose)

    store = _core.default_cache() if cache is True else None if cache is False else store_of(cache)
    problem = [key] if key is not None else [_describe(arguments), [variant.shape for variant in variants]]
    text = source if isinstance(source, str) else Path(source).read_bytes()
    machine = device.name, device.properties.multiprocessor_count
    space = [(variant.name, variant.macros, variant.settings) for variant in variants]
    stored_key = (
        b"tune 1 "
        + repr(
            (text, sorted(options.items()), space, machine, problem, rtol, atol, cold, reference is None)
        ).encode()
    )

    entry = None if store is None else store.get(stored_key)
    recalled = None if entry is None else search.recall(entry[0])
    if (
        recalled
        and reference is not None
        and not search.is_right(*recalled, arguments, reference, (rtol, atol))
    ):
        recalled = None
        search.variants[:] = list_variants(name, templates or {}, macros or {}, shapes or {}, rules, where)
    winner, kernel = recalled or search.run(arguments, reference, (rtol, atol), cold)
    if store is not None and recalled is None:
        save_compiled(store, stored_key, search.record(winner, kernel), b"")
    return Tuned(kernel, winner.settings, winner.shape, winner.time or 0.0, variants, recalled is not None)
