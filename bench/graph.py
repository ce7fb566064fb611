"""Launching and updating a graph, building one by capture and by definition, and how building scales."""

import functools
import itertools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import cuspid.core
from bench.harness import Burst, Report, Target, heap_bytes, native, peer, statement
from bench.launch import NUMPY_SCALARS, Launcher

LAUNCH = "launch(stream, config, kernel, a, x, x, n)"


class Builder(Launcher):
    """The ways of making a chain of kernels. A burst times the nodes, not the graph around them."""

    def __init__(self, core: ModuleType, stream_handle: int) -> None:
        super().__init__(core, stream_handle)
        self.kernel = self.code.get_kernel("take_4")
        self.after_burst: Callable[[], object] = lambda: None

    def capturing(self, launches: Burst) -> Burst:
        def burst(calls: int) -> float:
            builder = self.stream.create_graph_builder().begin_building()
            elapsed = launches(calls)
            self.after_burst()
            builder.end_building().close()
            return elapsed

        return burst

    def by_capture(self) -> Burst:
        return self.capturing(self.case(LAUNCH, 4, **NUMPY_SCALARS))

    def by_definition(self) -> Burst:
        def burst(calls: int) -> float:
            definition = self.core.graph.GraphDefinition()
            chain = "last = last.launch(config, kernel, a, x, x, n)"
            elapsed = self.case(chain, 4, last=definition, **NUMPY_SCALARS)(calls)
            self.after_burst()
            return elapsed

        return burst

    def defined_natively(self, language: str) -> Burst:
        return native(f"{language}_define_graph", self.stream.handle, self.kernel.handle, self.buffer.handle)

    def chain(self, kernels: int, buffer: object = None) -> Any:
        config = self.core.LaunchConfig(grid=1, block=32)
        a, n = NUMPY_SCALARS.values()
        last = definition = self.core.graph.GraphDefinition()
        for _ in range(kernels):
            last = last.launch(config, self.kernel, a, self.buffer, buffer or self.buffer, n)
        return definition

    def launching(self, kernels: int) -> Burst:
        return statement("graph.launch(stream)", graph=self.chain(kernels).instantiate(), stream=self.stream)

    def launching_in_c(self, kernels: int, *, user_object: bool = False, releases_gil: bool = False) -> Burst:
        operands = self.stream.handle, self.kernel.handle, self.buffer.handle, kernels, user_object
        return native("c_launch_graph", *operands, releases_gil=releases_gil)

    def launching_once(self) -> Burst:
        return statement("chain.instantiate().launch(stream)", chain=self.chain(1), stream=self.stream)

    def updating(self) -> Burst:
        device = self.core.Device()
        chains = [self.chain(1, device.allocate(4, stream=self.core.LEGACY_DEFAULT_STREAM)) for _ in range(2)]
        return statement(
            "graph.update(next(chains)); graph.launch(stream)",
            graph=chains[1].instantiate(),
            chains=itertools.cycle(chains),
            stream=self.stream,
        )


def bytes_per_node(builder: Builder, burst: Burst, nodes: int) -> float:
    sizes = [heap_bytes()]
    builder.after_burst = lambda: sizes.append(heap_bytes())
    burst(nodes)
    builder.after_burst = lambda: None
    return (sizes[1] - sizes[0]) / nodes


def compare_launches(report: Report, ours: Builder, reference: Builder | None) -> None:
    def on_both(case: Callable[[Builder], Burst]) -> dict[str, Burst | None]:
        return {"Python": case(ours), "cuda.core": reference and case(reference)}

    for kernels in 1, 20:
        cases = {
            "C": ours.launching_in_c(kernels),
            "C with the GIL": ours.launching_in_c(kernels, releases_gil=True),
            "C with a user object": ours.launching_in_c(kernels, user_object=True),
            **on_both(functools.partial(Builder.launching, kernels=kernels)),
        }
        name = f"Graph.launch, {kernels} in a chain"
        report.compare(name, cases, Target("Python", 1.08), settle=ours.stream.sync, bursts=41)
    for name, case in {
        "instantiate, launch and drop a Graph": Builder.launching_once,
        "Graph.update with another buffer, and launch": Builder.updating,
    }.items():
        report.compare(name, on_both(case), settle=ours.stream.sync, calls=50, bursts=21)


def run(report: Report) -> None:
    device = cuspid.core.Device()
    stream = device.create_stream()
    ours = Builder(cuspid.core, int(stream.handle))
    reference = Builder(core, int(stream.handle)) if (core := peer("cuda.core")) else None
    compare_launches(report, ours, reference)

    ways = {
        "capture": {
            "C": ours.capturing(ours.native_case("c", 4)),
            "C++": ours.capturing(ours.native_case("cpp", 4)),
            "Python": ours.by_capture(),
            "cuda.core": reference and reference.by_capture(),
        },
        "definition": {
            "C": ours.defined_natively("c"),
            "C++": ours.defined_natively("cpp"),
            "Python": ours.by_definition(),
            "cuda.core": reference and reference.by_definition(),
        },
    }
    many = 100 if report.quick else 100_000
    for way, cases in ways.items():
        half = Target("Python", 0.5, "cuda.core", above="C")
        report.compare(f"a node of 1,000, by {way}", cases, half, calls=1000, bursts=41)
        report.compare(
            f"a node of 100,000, by {way}", {c: cases[c] for c in ("C", "Python")}, calls=many, bursts=3
        )
        sizes = {
            f"of {nodes:,}": bytes_per_node(ours, cases["Python"], nodes) for nodes in (many // 100, many)
        }
        report.record(f"memory of a node, by {way}", sizes, unit="bytes")
    for builder in filter(None, (ours, reference)):  # Graphs may keep the buffer for longer than the stream.
        builder.buffer.close(builder.core.LEGACY_DEFAULT_STREAM)
