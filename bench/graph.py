"""Launching a graph, building one by capture and by definition, and how building scales."""

import ctypes
from collections.abc import Callable
from types import ModuleType

import cuspid.core
from bench.harness import Burst, Report, Target, native, peer, statement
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

    def graph_of_one_kernel(self) -> object:
        config = self.core.LaunchConfig(grid=1, block=32)
        a, n = NUMPY_SCALARS.values()
        definition = self.core.graph.GraphDefinition()
        definition.launch(config, self.kernel, a, self.buffer, self.buffer, n)
        return definition.instantiate()


class _HeapInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def heap_bytes() -> int:
    """What malloc has handed out, from its arenas and by mmap."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = _HeapInfo
    counts = mallinfo().counts
    return int(counts[7] + counts[4])


def bytes_per_node(builder: Builder, burst: Burst, nodes: int) -> float:
    sizes = [heap_bytes()]
    builder.after_burst = lambda: sizes.append(heap_bytes())
    burst(nodes)
    builder.after_burst = lambda: None
    return (sizes[1] - sizes[0]) / nodes


def run(report: Report) -> None:
    device = cuspid.core.Device()
    stream = device.create_stream()
    ours = Builder(cuspid.core, int(stream.handle))
    reference = (core := peer("cuda.core")) and Builder(core, int(stream.handle))

    graph = ours.graph_of_one_kernel()
    call = "graph.launch(stream)"
    report.compare(
        "Graph.launch",
        {
            "C": native("c_launch_graph", stream.handle, graph.handle),
            "Python": statement(call, graph=graph, stream=stream),
            "cuda.core": reference
            and statement(call, graph=reference.graph_of_one_kernel(), stream=reference.stream),
        },
        Target("Python", 1.08),
        settle=stream.sync,
    )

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
