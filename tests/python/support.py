"""What the tests share. With CUSPID_TEST_TARGET=cuda they run against NVIDIA's packages instead."""

import ctypes
import functools
import importlib
import os
import subprocess
import sys
import textwrap

import numpy as np

TARGET = os.environ.get("CUSPID_TEST_TARGET", "cuspid")
IS_REFERENCE = TARGET == "cuda"
ON_CPU_DEVICE = os.environ.get("CUSPID_DEVICE") == "cpu"


def target(module):
    """Import a module of the package under test, such as "core.graph"."""
    return importlib.import_module(f"{TARGET}.{module}")


core = target("core")
CUDAError, NVRTCError = core.CUDAError, core.NVRTCError

# Keeps a stream busy until the host sets the flag, or for a few seconds at most.
GATE_SOURCE = """
extern "C" __global__ void gate(volatile int* open) {
  const long long start = clock64();
  while (*open == 0 && clock64() - start < 20000000000LL) {}
}
"""


@functools.cache
def device_count():
    try:
        return len(core.Device.get_all_devices())
    except (RuntimeError, CUDAError):
        return 0


def driver_version():
    """The CUDA release of the driver, as (major, minor)."""
    number = target("bindings.driver").cuDriverGetVersion()[1]
    return number // 1000, number % 1000 // 10


@functools.cache
def compiled(source, *name_expressions, **options):
    return core.Program(source, "c++", core.ProgramOptions(**options)).compile("cubin", name_expressions)


def outputs_if(success, result):
    """The outputs of a call of the bindings, whose status must be `success`."""
    status, *outputs = result
    assert status is success, status
    return outputs[0] if len(outputs) == 1 else outputs


def empty_library(path):
    """Builds a shared library without symbols, whose soname is its file's name."""
    subprocess.run(
        ["g++", "-shared", f"-Wl,-soname,{path.name}", "-x", "c", os.devnull, "-o", path], check=True
    )
    return path


def host_view(buffer, dtype=np.uint8):
    """The memory of a host-accessible buffer as an array, which does not keep it alive."""
    return np.frombuffer((ctypes.c_char * buffer.size).from_address(int(buffer.handle)), dtype)


def pinned(values):
    values = np.ascontiguousarray(values)
    buffer = core.LegacyPinnedMemoryResource().allocate(values.nbytes)
    host_view(buffer)[:] = values.reshape(-1).view(np.uint8)
    return buffer


def upload(values, stream):
    staging = pinned(values)
    buffer = stream.device.allocate(staging.size, stream=stream)
    buffer.copy_from(staging, stream=stream)
    stream.sync()
    return buffer


def download(buffer, stream, dtype=np.uint8):
    staging = core.LegacyPinnedMemoryResource().allocate(buffer.size)
    buffer.copy_to(staging, stream=stream)
    stream.sync()
    return host_view(staging, dtype).copy()


class Gate:
    """Holds back the later work on a stream until `open()`, or the end of a `with` block."""

    def __init__(self, stream):
        self.stream = stream
        self.flag = pinned(np.zeros(1, np.int32))
        core.launch(
            stream, core.LaunchConfig(grid=1, block=1), compiled(GATE_SOURCE).get_kernel("gate"), self.flag
        )

    def open(self):
        host_view(self.flag, np.int32)[0] = 1

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.open()
        self.stream.sync()


def run_python(script, *, timeout=100, **environment):
    """Run a script in a new process that can import this module. An environment value of None unsets it."""
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), os.path.dirname(__file__)]))
    merged = {**os.environ, "PYTHONPATH": path, **environment}
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        env={name: str(value) for name, value in merged.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def output_of(script, **options):
    """What a script prints. It must exit with status 0 and write nothing to stderr."""
    result = run_python(script, **options)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout + result.stderr
    return result.stdout.strip()
