"""The calls of cuspid.bindings beside bare C and cuda.bindings, its import time and its size."""

import ctypes
import os
import statistics
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import cuspid
from bench.harness import ON_CPU_DEVICE, Report, Target, faster, native, peer, statement
from cuspid.bindings import driver

REFERENCE = "cuda.bindings"
SOURCE = 'extern "C" __global__ void take(float* x, float* y, int count, float scale) {}'

# The C case of each is named after the function.
CALLS = (
    "cuCtxGetCurrent()",
    "cuCtxSetCurrent(context)",
    "cuDeviceGet(0)",
    "cuDeviceGetAttribute(warp_size, device)",
    "cuStreamQuery(stream)",
    "cuStreamSynchronize(stream)",
    "cuEventQuery(event)",
    "cuEventRecord(event, stream)",
    "cuMemsetD8Async(pointer, 0, 4, stream)",
    "cuPointerGetAttribute(memory_type, pointer)",
    "cuModuleGetFunction(module, b'take')",
    "cuFuncGetAttribute(registers, function)",
    "cuTensorMapEncodeTiled(float32, 2, address, shape, strides, box, steps, plain, linear, no_l2, no_fill)",
    "cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, ((address, address, 1, 2.0), types), 0)",
)
ENUMS = ("driver.CUresult(1)", "driver.CUresult.CUDA_SUCCESS", "warp_size.value")
OBJECTS = ("driver.CUstream(address)", "driver.CUlaunchConfig().gridDimX = 1")


def operands(api: ModuleType, handles: dict[str, int]) -> dict[str, Any]:
    """The variables of the statements, in the classes of one package."""
    classes = {"context": api.CUcontext, "pointer": api.CUdeviceptr}
    names = {name: (classes.get(name) or getattr(api, f"CU{name}"))(value) for name, value in handles.items()}
    return names | {
        "driver": api,
        "device": api.CUdevice(0),
        "address": handles["pointer"],
        "types": (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_float),
        "warp_size": api.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_WARP_SIZE,
        "memory_type": api.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        "registers": api.CUfunction_attribute.CU_FUNC_ATTRIBUTE_NUM_REGS,
        "float32": api.CUtensorMapDataType.CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
        "shape": [api.cuuint64_t(8)] * 2,
        "strides": [api.cuuint64_t(32)],
        "box": [api.cuuint32_t(8)] * 2,
        "steps": [api.cuuint32_t(1)] * 2,
        "plain": api.CUtensorMapInterleave(0),
        "linear": api.CUtensorMapSwizzle(0),
        "no_l2": api.CUtensorMapL2promotion(0),
        "no_fill": api.CUtensorMapFloatOOBfill(0),
    }


def compare_calls(report: Report) -> None:
    device = cuspid.core.Device()
    device.set_current()
    stream = device.create_stream()
    event, pointer = stream.record(), driver.cuMemAlloc(1024)[1]
    module = driver.cuModuleLoadData(cuspid.core.Program(SOURCE, "c++").compile("cubin").code)[1]
    # In the order of bench/native/bindings.cpp.
    handles = {
        "stream": int(stream.handle),
        "event": int(event.handle),
        "context": int(device.context.handle),
        "pointer": int(pointer),
        "module": int(module),
        "function": int(driver.cuModuleGetFunction(module, b"take")[1]),
    }
    device.sync()
    ours = operands(driver, handles)
    theirs = (api := peer(f"{REFERENCE}.driver")) and operands(api, handles)

    def compare(name: str, code: str, *targets: Target, c_case: str = "") -> None:
        cases = {
            "C": native(c_case, *handles.values()) if c_case else None,
            "C with the GIL": native(c_case, *handles.values(), releases_gil=True) if c_case else None,
            "Python": statement(code, **ours),
            REFERENCE: statement(code, **theirs) if theirs else None,
        }
        report.compare(name, cases, *targets, settle=device.sync)

    half = Target("Python", 0.5, REFERENCE, above="C")
    for call in CALLS:
        name = call.partition("(")[0]
        if name == "cuTensorMapEncodeTiled" and (ON_CPU_DEVICE or device.compute_capability < (9, 0)):
            continue
        targets = (half, Target("Python", 1.2)) if name == "cuLaunchKernel" else (half,)
        compare(f"`{name}`", f"driver.{call}", *targets, c_case=f"c_{name}")
    for code in ENUMS + OBJECTS:
        halved = [Target("Python", 0.5, REFERENCE)] if code in ENUMS else []
        compare(f"`{code.removeprefix('driver.')}`", code, *halved)
    driver.cuModuleUnload(module)
    driver.cuMemFree(pointer)


def compare_imports(report: Report) -> None:
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # As in an installed package.

    def milliseconds(code: str) -> float:
        script = f"import time; t = time.perf_counter(); {code}; print(time.perf_counter() - t)"
        return 1000 * float(subprocess.check_output([sys.executable, "-c", script], env=cached))

    packages = {"Python": "cuspid.bindings"} | ({REFERENCE: REFERENCE} if peer(REFERENCE) else {})
    five_times = faster("Python", 5, than=REFERENCE)
    for name, code, targets in (
        ("import `bindings.driver`", "from {} import driver", [five_times]),
        ("import `bindings.runtime`", "from {} import runtime", [five_times]),
        ("import `bindings.driver` and look up a function", "from {} import driver; driver.cuInit", []),
    ):
        rounds = [
            {case: milliseconds(code.format(package)) for case, package in packages.items()}
            for _ in range(1 if report.quick else 5)
        ]
        medians = {case: statistics.median(times[case] for times in rounds) for case in packages}
        report.record(name, medians, *targets, unit="ms")


def compare_sizes(report: Report) -> None:
    def megabytes(package: ModuleType) -> float:
        files = (file for file in Path(package.__path__[0]).rglob("*") if "__pycache__" not in file.parts)
        return sum(file.stat().st_size for file in files if file.is_file()) / 1e6

    sizes = {"Python": megabytes(cuspid.bindings)}
    if package := peer(REFERENCE):
        sizes[REFERENCE] = megabytes(package)
    report.record("size of `bindings`", sizes, faster("Python", 4, than=REFERENCE), unit="MB")


def run(report: Report) -> None:
    compare_calls(report)
    compare_imports(report)
    compare_sizes(report)
