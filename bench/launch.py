"""A kernel launch, by the number of its arguments."""

from types import ModuleType
from typing import Any

import numpy as np

import cuspid.core
from bench.harness import Burst, Report, Target, native, peer, statement

PARAMETERS = "float a{0}, float* x{0}, float* y{0}, int n{0}"
SOURCE = "\n".join(
    f"__global__ void take_{4 * groups}({', '.join(map(PARAMETERS.format, range(groups)))}) {{}}"
    for groups in (0, 1, 4)
)
NAMES = ["take_0", "take_4", "take_16"]
NUMPY_SCALARS = {"a": np.float32(2), "n": np.int32(0)}


def arguments(count: int) -> str:
    return "a, x, x, n, " * (count // 4)


class Launcher:
    """What a launch needs, made by cuspid.core or cuda.core."""

    def __init__(self, core: ModuleType, stream_handle: int) -> None:
        device = core.Device()
        device.set_current()
        self.core = core
        self.stream = core.Stream.from_handle(stream_handle)
        self.code = core.Program(SOURCE, "c++").compile("cubin", NAMES)
        self.buffer = device.allocate(1024, stream=self.stream)

    def case(self, call: str, count: int, **names: Any) -> Burst:
        usual = {
            "launch": self.core.launch,
            "LaunchConfig": self.core.LaunchConfig,
            "stream": self.stream,
            "config": self.core.LaunchConfig(grid=1, block=32),
            "kernel": self.code.get_kernel(f"take_{count}"),
            "x": self.buffer,
        }
        return statement(call, **usual | names)

    def native_case(self, language: str, count: int, variant: str = "") -> Burst:
        kernel = self.code.get_kernel(f"take_{count}")
        return native(
            f"{language}_launch_{count}{variant}", self.stream.handle, kernel.handle, self.buffer.handle
        )


def cupy_case(count: int, stream: cuspid.core.Stream) -> Burst | None:
    if (cupy := peer("cupy")) is None:
        return None
    call = f"kernel((1,), (32,), ({arguments(count)}), stream=stream)"
    return statement(
        call,
        kernel=cupy.RawModule(code=SOURCE, name_expressions=NAMES).get_function(f"take_{count}"),
        stream=cupy.cuda.Stream.from_external(stream),
        x=cupy.empty(256, np.float32),
        **NUMPY_SCALARS,
    )


def run(report: Report) -> None:
    device = cuspid.core.Device()
    stream = device.create_stream()
    ours = Launcher(cuspid.core, int(stream.handle))
    reference = (core := peer("cuda.core")) and Launcher(core, int(stream.handle))

    # Nobody has this stream's handle, so cuspid need not ask the driver whether it is being captured.
    private = device.create_stream()
    alone = {"stream": private, "x": device.allocate(1024, stream=private)}

    for count, limit in ((0, 1.08), (4, 1.08), (16, 1.14)):
        call = f"launch(stream, config, kernel, {arguments(count)})"
        report.compare(
            f"launch, {count} arguments",
            {
                "C": ours.native_case("c", count),
                "C++": ours.native_case("cpp", count),
                "Python": ours.case(call, count, a=2.0, n=0, **alone),
                "with the handle shared": ours.case(call, count, a=2.0, n=0),
                "with NumPy scalars": ours.case(call, count, **NUMPY_SCALARS, **alone) if count else None,
                "cuda.core": reference and reference.case(call, count, **NUMPY_SCALARS),
                "CuPy": cupy_case(count, stream),
            },
            Target("C++", 1.03),
            Target("Python", limit),
            Target("with the handle shared", limit),
            Target("with NumPy scalars", limit),
            settle=device.sync,
        )

    call = "launch(stream, LaunchConfig(grid=1, block=32), kernel, {}, x, x, {})"
    wrapped = call.format("float32(2)", "int32(0)")  # cuda.core would misread plain numbers.
    report.compare(
        "launch, 4 arguments, config built in the call",
        {
            "C": ours.native_case("c", 4),
            "Python": ours.case(call.format(2.0, 0), 4),
            "calling the kernel": ours.case("kernel(2.0, x, x, 0, grid=1, block=32, stream=stream)", 4),
            "cuda.core": reference and reference.case(wrapped, 4, float32=np.float32, int32=np.int32),
        },
        Target("Python", 1.18),
        Target("calling the kernel", 1.18),
        settle=stream.sync,
    )
    if reference:
        reference.buffer.close()
    ours.buffer.close()
