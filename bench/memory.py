"""Arrays as arguments, views, the caching resource and large copies."""

from typing import Any

import numpy as np

import cuspid
import cuspid.core
from bench.harness import Burst, Report, Target, faster, native, peer, statement
from bench.launch import Launcher, arguments, cupy_case
from cuspid.core.utils import StridedMemoryView


def triton_case(x: Any) -> Burst | None:
    if peer("triton") is None:
        return None
    from bench._triton_kernel import take_4

    return statement("kernel[(1,)](2.0, x, x, 0)", kernel=take_4, x=x)


def compare_launches(report: Report) -> None:
    device = cuspid.core.Device()
    stream = device.create_stream()
    own = Launcher(cuspid.core, int(stream.handle))
    call = f"launch(stream, config, kernel, {arguments(4).replace('x', 'array')})"

    def compare(name: str, launcher: Launcher, array: Any, *targets: Target, **peers: Burst | None) -> None:
        cases = {"C": launcher.native_case("c", 4), "Python": launcher.case(call, 4, a=2.0, n=0, array=array)}
        report.compare(name, cases | peers, *targets, settle=device.sync)

    compare("launch, two of cuspid's arrays", own, cuspid.zeros(256, "f4", stream=stream))
    if torch := peer("torch"):
        tensor = torch.zeros(256, device="cuda")
        with torch.cuda.stream(torch.cuda.ExternalStream(int(stream.handle))):
            compare(
                "launch, two torch tensors", own, tensor, Target("Python", 1.25), Triton=triton_case(tensor)
            )
        ordered = {"C with both waits": own.native_case("c", 4, "_in_order")}
        compare(
            "two torch tensors, on another stream than torch's",
            own,
            tensor,
            Target("Python", 1.55),
            **ordered,
        )
    if cupy := peer("cupy"):
        array = cupy.zeros(256, "f4")
        with cupy.cuda.Stream.from_external(stream):
            compare(
                "launch, two CuPy arrays", own, array, Target("Python", 1, "CuPy"), CuPy=cupy_case(4, stream)
            )
    own.buffer.close()


def compare_views(report: Report) -> None:
    theirs = peer("cuda.core.utils")
    for name, make in {
        "torch": lambda m: m.zeros(16, 16, device="cuda"),
        "cupy": lambda m: m.zeros((16, 16)),
    }.items():
        if module := peer(name):
            code, array = "View.from_dlpack(array, -1)", make(module)
            cases = {
                "Python": statement(code, View=StridedMemoryView, array=array),
                "cuda.core": theirs and statement(code, View=theirs.StridedMemoryView, array=array),
            }
            report.compare(
                f"view of a {name} array", cases, *[faster("Python", 2, "cuda.core")] * (name == "torch")
            )


def compare_cache(report: Report) -> None:
    stream = cuspid.core.Device().create_stream()
    cache = cuspid.core.CachingMemoryResource(stream.device)
    cupy = peer("cupy")
    cases = {
        "C": native("c_buffer_cycle", stream.handle),
        "Python": statement("cache.allocate(1024, stream=stream).close()", cache=cache, stream=stream),
        "CuPy": cupy and statement("malloc(1024)", malloc=cupy.get_default_memory_pool().malloc),
    }
    report.compare("allocate and close 1 KiB from a cache", cases, Target("Python", 0.5), settle=stream.sync)


def compare_transfers(report: Report) -> None:
    size = (1 if report.quick else 256) << 20
    stream = cuspid.core.Device().create_stream()
    buffer = stream.device.allocate(size, stream=stream)
    source, result = np.ones(size, np.uint8), np.ones(size, np.uint8)
    # A Buffer over the same memory goes to the driver as it is.
    plain = [
        cuspid.core.Buffer.from_handle(array.ctypes.data, size, owner=array) for array in (source, result)
    ]
    code = "buffer.copy_from(source, stream=stream); buffer.copy_to(result, stream=stream); stream.sync()"
    cases = {
        "plain copy": statement(code, buffer=buffer, stream=stream, source=plain[0], result=plain[1]),
        "Python": statement(code, buffer=buffer, stream=stream, source=source, result=result),
    }
    name = f"{size >> 20} MiB NumPy array to the device and back"
    report.compare(name, cases, faster("Python", 3, "plain copy"), calls=1, bursts=9)


def run(report: Report) -> None:
    compare_launches(report)
    compare_views(report)
    compare_cache(report)
    compare_transfers(report)
